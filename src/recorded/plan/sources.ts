// The facts that services read from tables and from partners. Each has copies under several names, and which of them are
// right differs by world. So no diff that goes from one name to another says whether it does harm.
import type { Role } from "../services.ts";
import type { Symptom } from "../ticket.ts";
import { CATEGORIES } from "./features.ts";

export interface Source {
  readonly fact: string;
  /** A table, or a partner. */
  readonly holder: string;
  readonly reader: Role;
  readonly topic: string;
  /** None if shoppers can tell its harm from any other, by working their answer out again from the wrong fact. */
  readonly symptoms?: readonly Symptom[];
  readonly copies: readonly string[];
  /** Python: the rows that may be skewed, and what becomes of their `value`. The last of these is for test worlds. */
  readonly segments: readonly string[];
  readonly distortions: readonly string[];
}

export const TABLES = ["products", "stock", "customers"];

const PRODUCTS = [
  ...CATEGORIES.map((category) => `category == "${category}" and id < 30`),
  "id < 6",
  "id % 9 == 1",
  "id >= 53",
];
const COUNTRIES = ["DE", "FR", "NL", "CH", "GB"].map((country) => `country == "${country}"`);
const copies = (text: string): string[] => text.split(" ");

// biome-ignore format: a table
export const SOURCES: readonly Source[] = [
  { fact: "sale", holder: "products", reader: "catalog", topic: "price columns",
    symptoms: ["price", "subtotal", "search_results", "search_order"], segments: ["id < 12", "id % 5 == 1", "id >= 48"],
    copies: copies("sale_price promo_price offer_price reduced_price campaign_price deal_price markdown_price"),
    distortions: ["0", "value // 100 * 100", "value * 100 // 119", "value and value + 100"] },
  { fact: "grams", holder: "products", reader: "catalog", topic: "product weights",
    segments: PRODUCTS,
    copies: copies("weight_g ship_weight unit_weight item_weight wms_weight pim_weight parcel_weight"),
    distortions: ["value // 10", "value + 400", "value * 2", "value * 1000 // 2205"] },
  { fact: "category", holder: "products", reader: "catalog", topic: "categories",
    segments: ["id < 20", "id % 3 == 0", "id >= 40"],
    copies: copies("department section family product_group taxon shelf_group aisle"),
    distortions: ["value.title()", '"other"', '"home-" + value', '"decor" if value != "decor" else "garden"'] },
  { fact: "units", holder: "stock", reader: "inventory", topic: "stock levels",
    symptoms: ["sold_out"], segments: ['warehouse == "east" and id < 60', 'warehouse == "west" and id >= 60', "id < 20"],
    copies: copies("on_hand sellable free_units counted pickable atp balance"),
    distortions: ["0", "value // 50", "max(0, value - 45)", "value % 5"] },
  { fact: "tier", holder: "customers", reader: "accounts", topic: "member tiers",
    segments: ["id % 4 == 0", "id < 100", 'tier == "gold" and id >= 200'],
    copies: copies("level crm_tier loyalty_tier member_class standing club_tier grade"),
    distortions: ['"basic"', 'value + "_2024"', '"silver"', '"gold" if value == "silver" else "silver"'] },
  { fact: "rate", holder: "vatcheck", reader: "pricing", topic: "tax rates",
    segments: COUNTRIES,
    copies: copies("standard applied effective goods_rate current b2c destination"),
    distortions: ["value - 100", "value // 10", "value + 50", "value * 10000 // (10000 + value)"] },
  { fact: "fee", holder: "parcelnet", reader: "shipping", topic: "base fees",
    segments: COUNTRIES,
    copies: copies("base_fee tariff_fee contract_fee list_fee zone_fee handover_fee quoted_fee"),
    distortions: ["value + 60", "value * 119 // 100", "value // 100", "value - 80"] },
  { fact: "days", holder: "parcelnet", reader: "shipping", topic: "delivery times",
    segments: COUNTRIES,
    copies: copies("transit_days eta_days lead_days sla_days route_days planned_days door_days"),
    distortions: ["value + 2", "value - 1", "value * 24", "value + 1"] },
  { fact: "verdict", holder: "cardgate", reader: "payment", topic: "card verdicts",
    symptoms: ["declined"], segments: ['brand == "amex"', 'brand == "mastercard"', "amount > 40000"],
    copies: copies("result outcome decision state auth_status disposition resolution"),
    distortions: ['"accepted"', "value.upper()", '"captured"', '"pending"'] },
];

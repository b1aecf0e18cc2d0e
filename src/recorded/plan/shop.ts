// One world's shop: its files, all that can be changed in it, and the ways in which a change can go wrong.
import { nth, type Random } from "../../tasks/random.ts";
import { filled, type Languages, type Names, ROLES, type Role, shopFile } from "../services.ts";
import type { Symptom } from "../ticket.ts";
import { FIELDS, type Field, type Terms } from "./features.ts";
import { SOURCES, type Source } from "./sources.ts";
import { type Place, type Template, templateOf } from "./template.ts";

export interface Feature extends Terms {
  readonly field: Field;
  readonly template: string;
  readonly name: string;
  /** When it is released. */
  readonly shipped: number;
  /** When shoppers begin to choose it, and when they stop. */
  readonly life: readonly [number, number];
}

export interface SourceFile {
  readonly path: string;
  readonly role: Role;
  readonly template: Template;
  readonly feature?: Feature;
}

/** Something that has a value. Knobs with one `lock` are never changed at the same time. */
export type Knob = {
  readonly lock: string;
  readonly role: Role;
  readonly topic: string;
  readonly sound: readonly string[];
} & (
  | { readonly medium: "code"; readonly file: SourceFile }
  | { readonly medium: "setting"; readonly owner: string; readonly name: string }
  | { readonly medium: "copy"; readonly source: Source }
);

export interface Turn {
  readonly knob: Knob;
  /** Of a copy: the expression that skews it. */
  readonly value: string;
}

/** A fault: one turn, or two that are harmless apart. */
export interface Shape {
  /** The same in every world that has it. */
  readonly name: string;
  readonly family: "bug" | "pair" | "switch" | "skew" | "setting";
  readonly isHeldOut: boolean;
  readonly turns: readonly Turn[];
  /** Where it takes effect, and all that it can do to a shopper. */
  readonly role: Role;
  readonly symptoms: readonly Symptom[];
  /** It can harm only a request that makes this choice. */
  readonly scope?: string;
  /** What it makes of a fact, if its harm is known by that and not by its symptoms. */
  readonly misreading?: { readonly fact: string; readonly expression: string };
}

export interface Shop {
  readonly names: Names;
  readonly languages: Languages;
  readonly files: readonly SourceFile[];
  readonly knobs: Knob[];
  readonly shapes: Shape[];
  /** The knob of each place in the code, and the one that says which copy of a fact is read. */
  readonly knobOf: Map<Place | Source, Knob>;
  /** The copies that have always been skewed. */
  readonly skews: Record<string, string>;
}

export const PARTNERS = ["vatcheck", "parcelnet", "cardgate"];
const FLAG_SHARES = ["30", "60", "100"];
/** The code names the copy that it reads of the others. */
const SOURCES_BY_SETTING = 4;

/** The two splits of the stock of faults never meet: a test world has only held-out shapes, and any other has none. */
export function shopOf(
  random: Random,
  names: Names,
  languages: Languages,
  features: readonly Feature[],
  isTest: boolean,
): Shop {
  const fileOf = (role: Role, name: string, text: string, feature?: Feature): SourceFile => ({
    path: `services/${names[role]}/${name}.${languages[role]}`,
    ...{ role, feature, template: templateOf(filled(text, names)) },
  });
  const files = [
    ...ROLES.map((role) => fileOf(role, "app", shopFile(`services/${role}.tpl`))),
    ...features.map((feature) => {
      const { field, name, template, values } = feature;
      const text = filled(shopFile(`features/${template}.tpl`), { ...values, name });
      return fileOf(FIELDS[field], `${field}_${name.toLowerCase()}`, text, feature);
    }),
  ];
  const shop: Shop = { names, languages, files, knobs: [], shapes: [], knobOf: new Map(), skews: {} };
  addCode(shop, random);
  for (const [at, source] of random.shuffle(SOURCES).entries())
    addSource(shop, source, random, { isTest, isBySetting: at < SOURCES_BY_SETTING });
  addSettings(shop);
  return { ...shop, shapes: shop.shapes.filter(({ isHeldOut }) => isHeldOut === isTest) };
}

function addSetting(shop: Shop, role: Role, name: string, sound: readonly unknown[], owner = shop.names[role]): Knob {
  const topic = `${owner}.${name}`;
  const knob: Knob = { medium: "setting", lock: topic, topic, role, owner, name, sound: sound.map(String) };
  shop.knobs.push(knob);
  return knob;
}

function addCode(shop: Shop, random: Random): void {
  const places = shop.files.flatMap((file) =>
    file.template.flatMap((place, at) => {
      if (typeof place === "string") return [];
      const { topic, forms } = place;
      const knob: Knob = {
        medium: "code",
        lock: `${file.path} ${topic}`,
        role: file.role,
        topic,
        sound: forms["="],
        file,
      };
      shop.knobs.push(knob);
      shop.knobOf.set(place, knob);
      return { place, knob, file, number: file.template.slice(0, at).filter((one) => typeof one !== "string").length };
    }),
  );
  for (const { place, knob, file, number } of places) {
    const { role, feature } = file;
    const other = places.find((one) => one.place.topic === place.partner);
    const second: Turn[] = other ? [{ knob: other.knob, value: random.pick(other.place.forms["~"]) }] : [];
    if (place.flag) second.push({ knob: addSetting(shop, role, place.flag, [0]), value: random.pick(FLAG_SHARES) });
    for (const mark of ["!", "?"] as const)
      for (const [at, value] of place.forms[mark].entries())
        shop.shapes.push({
          name: `${feature?.template ?? role} ${number}${mark}${at}`,
          family: second.length > 0 ? "pair" : "bug",
          turns: [{ knob, value }, ...second],
          scope: feature && `${feature.field}=${feature.name}`.toLowerCase(),
          ...{ isHeldOut: mark === "?", role, symptoms: place.symptoms },
        });
  }
}

function addSource(
  shop: Shop,
  source: Source,
  random: Random,
  { isTest, isBySetting }: Record<"isTest" | "isBySetting", boolean>,
): void {
  const { fact, reader: role, topic, symptoms, distortions } = source;
  const copies = random.shuffle(source.copies);
  // Most faults are to be in the facts that shoppers see only by their effect on a quote.
  const skewed = copies.splice(0, symptoms ? 1 : 3);
  const file = nth(shop.files, ROLES.indexOf(role));
  const common = { lock: fact, role, topic, sound: copies };
  const choice: Knob = isBySetting
    ? { ...common, medium: "setting", owner: shop.names[role], name: `${fact}_from` }
    : { ...common, medium: "code", file };
  const content: Knob = { ...common, medium: "copy", source, sound: [] };
  shop.knobs.push(choice, content);
  shop.knobOf.set(source, choice);

  const own = isTest ? distortions.slice(-1) : distortions.slice(0, -1);
  const add = (family: Shape["family"], turnOf: (expression: string) => Turn): void => {
    const [distortion, segment] = [random.pick(own), random.pick(source.segments)];
    const expression = `(${distortion}) if ${segment} else value`;
    const name = `${family} of ${fact} to ${distortion} where ${segment}`;
    const harm = symptoms ? { symptoms } : { symptoms: [], misreading: { fact, expression } };
    shop.shapes.push({ name, family, isHeldOut: isTest, turns: [turnOf(expression)], role, ...harm });
  };
  for (const copy of skewed) {
    add("skew", (value) => ({ knob: content, value }));
    add("switch", (expression) => {
      shop.skews[copy] = expression;
      return { knob: choice, value: copy };
    });
  }
}

function addSettings(shop: Shop): void {
  for (const role of ROLES) {
    addSetting(shop, role, "workers", role === "storefront" ? [24, 28, 32] : [4, 5, 6]);
    addSetting(shop, role, "timeout_ms", role === "checkout" ? [8000, 10_000] : [4000, 5000, 6000]);
  }
  addSetting(shop, "storefront", "timeout_ms", [250, 300, 350], "suggestly");
  addSetting(shop, "catalog", "timeout_ms", [3000, 3500], "mediahub");
  const add = (knob: Knob, symptom: Symptom, common: number, heldOut: number): void => {
    for (const value of [common, heldOut])
      shop.shapes.push({
        name: `${knob.role} ${symptom} at ${value}`,
        ...{ family: "setting", isHeldOut: value === heldOut, role: knob.role, symptoms: [symptom] },
        turns: [{ knob, value: String(value) }],
      });
  };
  add(addSetting(shop, "pricing", "timeout_ms", [200, 400, 1000], "vatcheck"), "slow", 100, 120);
  add(addSetting(shop, "shipping", "timeout_ms", [300, 600, 1500], "parcelnet"), "slow", 200, 150);
  add(addSetting(shop, "payment", "timeout_ms", [700, 1000, 2500], "cardgate"), "slow", 400, 300);
  add(addSetting(shop, "shipping", "free_from", [15_000]), "shipping", 25_000, 1500);
  add(addSetting(shop, "cart", "most_of_one", [10]), "basket", 5, 4);
}

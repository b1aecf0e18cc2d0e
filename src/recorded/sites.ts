// The places in the shop's code that releases rewrite. A harmless rewrite and a buggy one differ only in what they do.
import type { Role } from "./services.ts";

/** What a shopper notices. "error" is a crash of the service itself. */
export type Symptom = keyof typeof SYMPTOMS;

/** As a shopper puts it. */
export const SYMPTOMS = {
  error: "got an error page",
  slow: "waited several seconds for the page",
  search_results: "did not get the products that fit the search",
  search_order: "got the results in the wrong order",
  price: "was shown the wrong price",
  sold_out: "was told that a product was sold out, though it was not",
  basket: "ended up with the wrong things in the basket",
  subtotal: "was shown a subtotal that did not match the basket",
  discount: "did not get the right discount",
  tax: "was asked for the wrong tax",
  shipping: "was asked for the wrong delivery fee",
  days: "was promised the wrong delivery time",
  total: "was shown a total that did not add up",
  declined: "had a good card declined",
  charged: "was charged something other than the total",
  history: "did not find the new order at the top of the history",
} as const;

export interface Bug {
  readonly code: string;
  readonly symptoms: readonly Symptom[];
}

export interface Site {
  readonly role: Role;
  /** For commit messages. */
  readonly topic: string;
  /** The first is the text in the service's file. */
  readonly sound: readonly [string, string, string];
  readonly bugs: readonly Bug[];
}

const bug = (code: string, ...symptoms: Symptom[]): Bug => ({ code, symptoms });
const site = (role: Role, topic: string, sound: Site["sound"], ...bugs: Bug[]): Site => ({ role, topic, sound, bugs });

// biome-ignore format: a rewrite to a line
export const SITES: readonly Site[] = [
  site("storefront", "coupon input",
    ['request.get("coupon", "").strip().upper()', '(request.get("coupon") or "").upper().strip()', '"".join(request.get("coupon", "").split()).upper()'],
    bug('"".join(request.get("coupon", "").split()).strip()', "discount"),
    bug('request.get("coupon").upper().strip() or ""', "error")),
  site("storefront", "delivery choice",
    ['request.get("speed", "standard")', 'request.get("speed") or "standard"', 'request["speed"] if "speed" in request else "standard"'],
    bug('"express" if "speed" in request else "standard"', "shipping")),
  site("storefront", "search terms",
    ['request["q"].split()', 'request["q"].strip().split(None, 8)', '[word for word in request["q"].split(" ") if word]'],
    bug('request["q"].strip().split(None, 8)[:1]', "search_results"),
    bug('[word for word in request["q"].split(" ") if word[3]]', "error")),
  site("storefront", "stock badge",
    ['stock["available"] > 0', 'stock.get("available", 0) >= 1', 'bool(max(stock["available"], 0))'],
    bug('bool(max(stock["available"] - 40, 0))', "sold_out")),
  site("storefront", "quantity input",
    ['int(request.get("quantity", 1))', 'max(1, int(request.get("quantity") or 0))', 'int(str(request.get("quantity", "1")).strip())'],
    bug('min(1, int(request.get("quantity") or 1))', "basket"),
    bug('int(request.get("quantity", 1).strip())', "error")),
  site("catalog", "sale prices",
    ['int(item["sale_price"] or item["list_price"])', 'int(item["sale_price"] or 0) or item["list_price"]', 'min(item["list_price"], int(item["sale_price"] or 10**9))'],
    bug('int(item["list_price"] or item["sale_price"])', "price", "subtotal", "search_order"),
    bug('min(item["list_price"], int(item.get("sale_price", 10**9)))', "error")),
  site("catalog", "search matching",
    ['all(word in item["name"].lower() for word in words)', 'not any(word not in item["name"].lower() for word in words)', 'all(item["name"].lower().find(word) >= 0 for word in words)'],
    bug('all(item["name"].lower().find(word) > 0 for word in words)', "search_results"),
    bug('not all(word not in item["name"].lower() for word in words)', "search_results")),
  site("catalog", "result ordering",
    ['(item["price"], item["sku"])', '[int(item["price"]), str(item["sku"])]', `f"{item['price']:08} {item['sku']}"`],
    bug(`f"{item['price']:<8} {item['sku']}"`, "search_order")),
  site("catalog", "word handling",
    ['[word.lower() for word in request["words"]]', 'list(map(str.lower, request["words"]))', '[word.strip().casefold() for word in request["words"]]'],
    bug('list(map(str.strip, request["words"]))', "search_results")),
  site("cart", "item cap",
    ["min(held + quantity, MOST_OF_ONE_ITEM)", "held + min(quantity, MOST_OF_ONE_ITEM - held)", "sorted([1, held + quantity, MOST_OF_ONE_ITEM])[1]"],
    bug("sorted([held, quantity, MOST_OF_ONE_ITEM])[1]", "basket")),
  site("cart", "held quantity",
    ["contents(cart).get(sku, 0)", 'sum(map(int, redis("HGET", f"cart:{cart}", sku)))', 'int(next(iter(redis("HGET", f"cart:{cart}", sku)), 0))'],
    bug('sum(map(int, redis("HGET", f"cart:{sku}", cart)))', "basket"),
    bug('next(iter(redis("HGET", f"cart:{cart}", sku)), 0)', "error")),
  site("cart", "item removal",
    ['redis("HDEL", f"cart:{cart}", sku)', 'redis("HDEL", "cart:" + cart, sku.upper())', 'redis("HDEL", ":".join(["cart", cart]), sku.strip())'],
    bug('redis("HDEL", "cart:" + cart, sku.lower())', "basket")),
  site("pricing", "line totals",
    ['sum(line["price"] * line["quantity"] for line in lines)', 'sum([line["price"] * line.get("quantity", 1) for line in lines])', 'sum(line["price"] for line in lines for _ in range(line["quantity"]))'],
    bug('sum([line["price"] * line.get("count", 1) for line in lines])', "subtotal")),
  site("pricing", "coupon conditions",
    ["subtotal < least_spend", "least_spend and not subtotal >= least_spend", "max(subtotal, least_spend) != subtotal"],
    bug("least_spend or not subtotal >= least_spend", "discount"),
    bug("subtotal / least_spend < 1", "error")),
  site("pricing", "discount rounding",
    ["subtotal * percent // 100", "divmod(percent * subtotal, 100)[0]", "subtotal + (subtotal * (100 - percent)) // -100"],
    bug("divmod(subtotal, 100)[0] * percent", "discount")),
  site("pricing", "tax rates",
    ["TAX_PERCENT.get(country, 0)", "TAX_PERCENT[country] if country in TAX_PERCENT else 0", '{"US": 0, **TAX_PERCENT}[country.upper()]'],
    bug('{"CH": 0, **TAX_PERCENT}[country.upper()]', "error"),
    bug('{**TAX_PERCENT, "CH": 0}.get(country.upper(), 0)', "tax")),
  site("pricing", "tax rounding",
    ["((subtotal - discount) * rate + 50) // 100", "(subtotal * rate - discount * rate + 50) // 100", "(2 * rate * (subtotal - discount) + 100) // 200"],
    bug("(subtotal * rate - discount + 50) // 100", "tax")),
  site("shipping", "parcel weight",
    ['(request["grams"] + 999) // 1000', '-(-request["grams"] // 1000)', '(request["grams"] - 1) // 1000 + 1'],
    bug('-(-(request["grams"] // 1000))', "shipping")),
  site("shipping", "free delivery",
    ['request["value"] >= FREE_FROM and zone < 2', 'not (request["value"] < FREE_FROM or zone > 1)', 'zone in range(2) and FREE_FROM <= request["value"]'],
    bug('not (request["value"] < FREE_FROM and zone > 1)', "shipping")),
  site("shipping", "delivery estimate",
    ["(DAYS[zone] + 1) // 2 if", "DAYS[zone] - DAYS[zone] // 2 if", "sum(divmod(DAYS[zone], 2)) if"],
    bug("max(divmod(DAYS[zone], 2)) if", "days"),
    bug("DAYS[zone + 1] // 2 if", "days", "error")),
  site("inventory", "availability",
    ["available = sum(units)", "available = sum(count for count in units if count > 0)", "available = units[0] + sum(units[1:])"],
    bug("available = units[0] + sum(units[2:])", "sold_out")),
  site("inventory", "stock rows",
    ["[int(count) for [count] in rows]", "[int(row[0] or 0) for row in rows]", "[max(0, int(row[-1])) for row in rows]"],
    bug('[int(row[0].lstrip("0")) for row in rows]', "error")),
  site("inventory", "reservations",
    ['request["items"].items()', 'sorted(request["items"].items())', 'zip(request["items"], request["items"].values())'],
    bug('zip(*request["items"].items())', "error")),
  site("payment", "card input",
    ['card["number"].replace(" ", "")', '"".join(card["number"].split())', 'card["number"].strip().replace(" ", "", 8)'],
    bug('card["number"].strip().replace(" ", "", 1)', "declined")),
  site("payment", "card length",
    ["len(digits) in (15, 16)", "14 < len(digits) <= 16", "len(digits) in range(15, 17)"],
    bug("len(digits) in range(15, 16)", "declined"),
    bug("15 < len(digits) <= 16", "declined")),
  site("payment", "review pause",
    ["REVIEW_PAUSE_MS / 1000", "REVIEW_PAUSE_MS * 1e-3", "min(REVIEW_PAUSE_MS, 5000) / 10**3"],
    bug("min(REVIEW_PAUSE_MS, 5000) / (10^3)", "slow")),
  site("payment", "amount handling",
    ['amount = request["amount"]', 'amount = round(request["amount"] / 100 * 100)', 'amount = abs(int(request["amount"]))'],
    bug('amount = round(request["amount"] / 100) * 100', "charged")),
  site("checkout", "basket weight",
    ['sum(line["grams"] * line["quantity"] for line in lines)', 'sum(items[line["sku"]] * line["grams"] for line in lines)', 'sum([line.get("grams", 0) * line["quantity"] for line in lines])'],
    bug('max(items[line["sku"]] * line["grams"] for line in lines)', "shipping")),
  site("checkout", "order total",
    ['total = price["subtotal"] - price["discount"] + price["tax"] + rate["shipping"]', 'total = value + price["tax"] + rate["shipping"]', 'total = sum(price.values()) - 2 * price["discount"] + rate["shipping"]'],
    bug('total = sum(price.values()) - price["discount"] + rate["shipping"]', "total")),
  site("checkout", "amount due",
    ['due = terms["total"]', 'due = max(terms["total"], terms["shipping"])', 'due = terms.get("total") or terms["subtotal"]'],
    bug('due = max(terms["total"], terms["subtotal"] + terms["tax"])', "charged")),
  site("checkout", "order history",
    ["numbers[::-1][:HISTORY_LENGTH]", "numbers[-HISTORY_LENGTH:][::-1]", "sorted(numbers, key=int, reverse=True)[:HISTORY_LENGTH]"],
    bug("numbers[:HISTORY_LENGTH][::-1]", "history")),
];

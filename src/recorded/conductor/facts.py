"""What is true of the shop's goods, customers and countries, and the copies of it that the services read.

Each fact has several copies under different names, as columns or as fields of a partner's answer. Some are skewed.
"""

import random
from types import CodeType

from stores import postgres
from telemetry import Json

MATERIALS = ["Oak", "Brass", "Linen", "Walnut", "Steel", "Cork"]
THINGS = {
    "lighting": ["Lamp", "Lantern"],
    "furniture": ["Stool", "Shelf"],
    "kitchen": ["Tray", "Bowl"],
    "decor": ["Mirror", "Clock"],
    "garden": ["Planter", "Bench"],
}
#: Tax in basis points, the carrier's base fee, and its days.
COUNTRIES = {
    "DE": {"rate": 1900, "fee": 390, "days": 2},
    "FR": {"rate": 2000, "fee": 690, "days": 4},
    "NL": {"rate": 2100, "fee": 590, "days": 3},
    "CH": {"rate": 810, "fee": 1190, "days": 5},
    "GB": {"rate": 2000, "fee": 1490, "days": 7},
}
BLOCKED_CARD = "4000000000000002"
CUSTOMERS = 400

products: list[Json] = []
stock: list[Json] = []
customers: list[Json] = []
TABLES = {"products": products, "stock": stock, "customers": customers}

#: By the name of the fact: its `holder`, and its `copies`.
sources: dict[str, Json] = {}
_skews: dict[str, CodeType] = {}


def skew(copy: str, expression: str | None) -> None:
    """The expression has the true `value`, and the other fields of its row."""
    if expression:
        _skews[copy] = compile(expression, copy, "eval")
    else:
        _skews.pop(copy, None)


def copies_of(holder: str, row: Json) -> Json:
    return {
        copy: eval(_skews[copy], {**row, "value": row[fact]}) if copy in _skews else row[fact]
        for fact, source in sources.items()
        if source["holder"] == holder
        for copy in source["copies"]
    }


def import_column(table: str, copy: str) -> int:
    for row in TABLES[table]:
        postgres.run(f"UPDATE {table} SET {copy} = %s WHERE id = %s", copies_of(table, row)[copy], row["id"])
    return len(TABLES[table])


def product_sheet() -> str:
    names = ["sku", "name", "category", "grams", "list_price", "sale", "in_stock"]
    rows = [names, ["---"] * len(names), *([str(product[name]) for name in names] for product in products)]
    return "# This season's products\n\nA sale of 0 is none.\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def stock_the_shop(chance: random.Random) -> None:
    goods = [(f"{material} {thing}", kind) for material in MATERIALS for kind in THINGS for thing in THINGS[kind]]
    numbers, prices = chance.sample(range(100, 1000), len(goods)), chance.sample(range(6, 140), len(goods))
    for at, (name, category) in enumerate(goods):
        sku, list_price = f"P{numbers[at]}", prices[at] * 100 + 99
        sale = list_price * chance.choice([70, 80, 90]) // 100 if chance.random() < 0.4 else 0
        prices_now = {"list_price": list_price, "sale": sale, "price": sale or list_price}
        grams, units = (
            chance.randrange(15, 260) * 10,
            chance.choice([(40, 25), (0, 45), (35, 0), (3, 0)] * 3 + [(0, 0)]),
        )
        facts = {"category": category, "grams": grams, "in_stock": int(any(units))}
        products.append({"id": at, "sku": sku, "name": name, **prices_now, **facts})
        for warehouse, count in zip(["east", "west"], units, strict=True):
            stock.append({"id": len(stock), "sku": sku, "warehouse": warehouse, "units": count})
    for at, number in enumerate(chance.sample(range(10_000, 100_000), CUSTOMERS)):
        customers.append({"id": at, "customer": f"c{number}", "tier": chance.choice(["basic", "silver", "gold"])})
    own = {"products": ["sku", "name", "list_price"], "stock": ["sku", "warehouse"], "customers": ["customer"]}
    for table, truths in TABLES.items():
        rows = [{**{name: row[name] for name in ["id", *own[table]]}, **copies_of(table, row)} for row in truths]
        columns = ", ".join(f"{name} {'int' if isinstance(value, int) else 'text'}" for name, value in rows[0].items())
        postgres.run(f"CREATE TABLE {table} ({columns}, PRIMARY KEY (id)); CREATE INDEX ON {table} ({own[table][0]})")
        postgres.run(f"INSERT INTO {table} VALUES {', '.join(['%s'] * len(rows))}", *(tuple(r.values()) for r in rows))
    postgres.run("""CREATE TABLE payments (id serial, customer text, amount int);
        CREATE TABLE orders (id serial, customer text, total int); CREATE INDEX ON orders (customer);
        CREATE TABLE reviews (sku text, author text, stars int, PRIMARY KEY (sku, author));
        INSERT INTO orders (customer, total) SELECT customer, 4999 FROM customers, generate_series(1, 4)""")

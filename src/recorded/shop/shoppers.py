"""Seeded shoppers. Each knows what the shop has promised, and leaves at the first promise that is broken."""

import os
import random
from collections.abc import Iterator
from dataclasses import dataclass

import clock
from stores import sql
from telemetry import Json, emit
from web import post

MATERIALS = ["Oak", "Brass", "Linen", "Walnut", "Steel", "Cork"]
THINGS = ["Lamp", "Stool", "Tray", "Shelf", "Mirror", "Clock", "Basket"]
COUPONS = {"SAVE10": (10, 0), "HELLO15": (15, 0), "BIG20": (20, 12000)}
#: Tax in percent, base fee, days, and whether delivery can be free.
COUNTRIES = {
    "DE": (19, 390, 2, True),
    "FR": (20, 690, 4, True),
    "NL": (21, 690, 4, True),
    "CH": (8, 1190, 5, False),
    "US": (0, 1890, 9, False),
}
BLOCKED_CARD = "4000000000000002"
CUSTOMERS = 150
PATIENCE_US = 2_000_000

TABLES = [
    "products (sku text PRIMARY KEY, name text, price int, sale_price int, grams int)",
    "stock (sku text, warehouse text, units int, PRIMARY KEY (sku, warehouse))",
    "coupons (code text PRIMARY KEY, percent int, least_spend int)",
    "blocked_cards (number text PRIMARY KEY)",
    "payments (id serial, customer text, amount int)",
    "orders (id serial, customer text, total int)",
]


@dataclass
class Product:
    sku: str
    name: str
    price: int
    grams: int


class Harmed(Exception):
    pass


def stock_the_shop(chance: random.Random) -> list[Product]:
    for table in TABLES:
        sql(f"CREATE TABLE {table}")
    products = []
    names = [f"{material} {thing}" for material in MATERIALS for thing in THINGS]
    for number, name in zip(chance.sample(range(100, 1000), len(names)), names, strict=True):
        sku, price, grams = f"P{number}", chance.randrange(6, 140) * 100 + 99, chance.randrange(15, 260) * 10
        sale = price * 4 // 5 if chance.random() < 0.3 else 0
        sql("INSERT INTO products VALUES ($1, $2, $3, nullif($4, 0), $5)", sku, name, price, sale, grams)
        for warehouse, units in zip(["east", "west"], chance.choice([(40, 25), (0, 45), (35, 0)]), strict=True):
            sql("INSERT INTO stock VALUES ($1, $2, $3)", sku, warehouse, units)
        products.append(Product(sku, name, sale or price, grams))
    for code, terms in COUPONS.items():
        sql("INSERT INTO coupons VALUES ($1, $2, $3)", code, *terms)
    sql("INSERT INTO blocked_cards VALUES ($1)", BLOCKED_CARD)
    past_orders = "SELECT 'c' || 1000 + n % $1, 4999 FROM generate_series(1, 600) n"
    sql(f"INSERT INTO orders (customer, total) {past_orders}", CUSTOMERS)
    return products


def send(address: str, path: str, request: Json) -> tuple[str, int, Json]:
    trace_id = os.urandom(16).hex()
    headers = {"traceparent": f"00-{trace_id}-{'0' * 16}-01", "X-Trace-Id": trace_id, "X-Forwarded-For": address}
    return trace_id, *post("proxy", path, headers, request)


def scrape(chance: random.Random, addresses: list[str]) -> None:
    send(chance.choice(addresses), "/search", {"q": chance.choice(THINGS), "customer": f"c{chance.randrange(9000)}"})


class Shopper:
    def __init__(self, chance: random.Random, products: list[Product]) -> None:
        self.chance, self.products = chance, products
        number = chance.randrange(CUSTOMERS)
        self.customer, self.address = f"c{1000 + number}", f"198.51.100.{number + 1}"
        self.cart = f"{chance.getrandbits(40):010x}"
        self.basket: dict[str, int] = {}
        self.trace_id = self.page = ""

    def visit(self) -> Iterator[None]:
        """Yields between pages."""
        try:
            yield from self.browse()
            if self.basket and self.chance.random() < 0.85:
                yield from self.check_out()
        except Harmed:
            return

    def expect(self, symptom: str, seen: object, expected: object) -> None:
        if seen != expected:
            harm = {"page": self.page, "symptom": symptom, "seen": str(seen), "expected": str(expected)}
            emit("harm", at_us=clock.now(), trace_id=self.trace_id, customer=self.customer, **harm)
            raise Harmed

    def ask(self, page: str, expected_status: int = 200, **request: object) -> Json:
        # Only the waits of the shop's own code count, so that a busy host harms nobody.
        before = clock.skipped()
        self.page = page
        self.trace_id, status, reply = send(self.address, page, {"customer": self.customer, **request})
        self.expect("declined" if status == 402 else "error", status, expected_status)
        self.expect("slow", page if clock.skipped() - before > PATIENCE_US else "", "")
        return reply

    def browse(self) -> Iterator[None]:
        chance = self.chance
        for _ in range(chance.choice([1, 1, 2, 2, 3])):
            product = chance.choice(self.products)
            if chance.random() < 0.6:
                self.search(chance.choice([product.name, *product.name.split(), *product.name.lower().split()]))
                yield
            if chance.random() < 0.03:
                self.ask("/product", 404, sku=f"P{chance.randrange(10, 99)}")
                yield
            page = self.ask("/product", sku=product.sku)
            self.expect("price", page["price"], product.price)
            self.expect("sold_out", page["in_stock"], 1)
            yield
            for _ in range(chance.choice([0, 1, 1, 1, 2])):
                self.add(product.sku, chance.choice([None, None, 1, 2, 3]))
                yield
        if len(self.basket) > 1 and chance.random() < 0.5:
            sku = chance.choice(sorted(self.basket))
            del self.basket[sku]
            self.expect_basket(self.ask("/cart/remove", cart=self.cart, sku=sku))
            yield

    def search(self, query: str) -> None:
        words = query.lower().split()
        fitting = [product for product in self.products if all(word in product.name.lower() for word in words)]
        found = self.ask("/search", q=query)["products"]
        self.expect("search_results", len(found), len(fitting))
        cheapest_first = sorted(fitting, key=lambda product: (product.price, product.sku))
        self.expect("search_order", ",".join(item["sku"] for item in found), ",".join(p.sku for p in cheapest_first))

    def add(self, sku: str, quantity: int | None) -> None:
        self.basket[sku] = min(10, self.basket.get(sku, 0) + (quantity or 1))
        typed = {"quantity": str(quantity)} if quantity else {}
        self.expect_basket(self.ask("/cart/add", 200, cart=self.cart, sku=sku, **typed))

    def expect_basket(self, reply: Json) -> None:
        seen, expected = (",".join(f"{s}x{n}" for s, n in sorted(b.items())) for b in (reply["items"], self.basket))
        self.expect("basket", seen, expected)

    def check_out(self) -> Iterator[None]:
        chance = self.chance
        terms: Json = {"cart": self.cart, "country": chance.choice(["DE", *COUNTRIES])}
        if chance.random() < 0.55:
            terms["coupon"] = chance.choice([str.upper, str.lower])(chance.choice([*COUPONS, "BIG20", "SUMMER5"]))
        if chance.random() < 0.6:
            terms["speed"] = chance.choice(["standard", "express", "express"])
        promised = self.promised(terms)
        self.expect_terms(self.ask("/quote", **terms), promised)
        yield
        if chance.random() < 0.15:
            return
        brand, number = chance.choice([("visa", "4" * 16), ("mastercard", "5" * 16), ("amex", "3" * 15)])
        if chance.random() < 0.4:
            number = " ".join(number[at : at + 4] for at in range(0, 16, 4))
        if chance.random() < 0.08:
            self.ask("/order", 402, card={"brand": "visa", "number": BLOCKED_CARD}, **terms)
            return
        order = self.ask("/order", card={"brand": brand, "number": number}, **terms)
        self.expect_terms(order, {**promised, "charged": promised["total"]})
        if chance.random() < 0.5:
            latest = self.ask("/orders")["orders"]
            self.expect("history", latest[0], order["order"])

    def expect_terms(self, reply: Json, promised: dict[str, int]) -> None:
        for name, amount in promised.items():
            self.expect(name, reply[name], amount)

    def promised(self, terms: Json) -> dict[str, int]:
        lines = [(product, self.basket[product.sku]) for product in self.products if product.sku in self.basket]
        subtotal = sum(product.price * count for product, count in lines)
        percent, least_spend = COUPONS.get(terms.get("coupon", "").upper(), (0, 0))
        discount = subtotal * percent // 100 if subtotal >= least_spend else 0
        tax_percent, fee, days, can_be_free = COUNTRIES[terms["country"]]
        tax = ((subtotal - discount) * tax_percent + 50) // 100
        fee += 80 * -(-sum(product.grams * count for product, count in lines) // 1000)
        if terms.get("speed") == "express":
            fee, days = 2 * fee, -(-days // 2)
        elif can_be_free and subtotal - discount >= 15000:
            fee = 0
        total = subtotal - discount + tax + fee
        return {"subtotal": subtotal, "discount": discount, "tax": tax, "shipping": fee, "days": days, "total": total}

"""Seeded shoppers. Each knows what the shop has promised, and leaves at the first promise that is broken."""

import random
from types import SimpleNamespace
from typing import Any

import clock
import mesh
from facts import BLOCKED_CARD, COUNTRIES, products
from misreadings import Reader, reader_of, signature_of
from telemetry import Json, Trace, emit, flat

PATIENCE_MS = 2000
MOST_OF_ONE = 10
FREE_FROM, FREE_TO = 15000, ("DE", "FR", "NL")
MEMBER_PERCENT = {"silver": 3, "gold": 6}

#: The features that are advertised: by the field of a request that chooses one, its name and its promise.
offers: dict[str, dict[str, str]] = {"filter": {}, "coupon": {}, "speed": {}, "extra": {}}
#: The shop is changed only between shoppers' requests, so that each meets one state of it.
under_way = 0


class Harmed(Exception):
    pass


class Shopper:
    def __init__(self, chance: random.Random, front: str, account: Json) -> None:
        self.chance, self.front, self.account = chance, front, account
        self.address = f"198.51.100.{account['id'] % 250 + 1}"
        self.cart = f"{chance.getrandbits(40):010x}"
        self.basket: dict[str, int] = {}
        self.trace, self.page, self.reply = Trace(), "", mesh.Reply(200, {})
        self.request: Json = {}
        #: The promises of the features that this shopper has chosen, which outlast their advertising.
        self.chosen: dict[str, str] = {}

    async def visit(self) -> None:
        try:
            await self.browse()
            if self.basket and self.chance.random() < 0.9:
                await self.check_out()
        except Harmed:
            return

    def harm(self, symptom: str, signal: str, signature: str, expected: object) -> Harmed:
        options = [f"{field}={self.request[field]}".lower() for field in offers if field in self.request]
        met = {"page": self.page, "symptom": symptom, "signal": signal, "expected": str(expected)}
        clues: Json = {"signature": signature, "options": options, "failing": self.reply.failing}
        # A failure or a wait shows where it began in any trace, and a wrong value only among bodies.
        clues["is_located"] = self.trace.keeps_bodies or symptom in ("error", "slow")
        who = {"trace_id": self.trace.id, "customer": self.account["customer"], "callers": self.trace.callers}
        emit("harm", at_us=clock.now, **who, **met, **clues)
        return Harmed()

    def expect(self, symptom: str, name: str, expected: object, seen: object = None) -> None:
        shown = self.reply.body[name]
        if (shown if seen is None else seen) != expected:
            raise self.harm(symptom, f"app.{name}={flat(shown)}", symptom, expected)

    async def ask(self, page: str, *requests: Json, statuses: tuple[int, ...] = (200,)) -> None:
        """After a pause for thought. Several requests are sent at once, as from two tabs or by a double click."""
        global under_way
        await clock.sleep(self.chance.uniform(4, 35) * clock.SECOND)
        under_way += 1
        who = {"customer": self.account["customer"]}
        sent = [clock.start(mesh.enter(self.front, self.address, page, {**who, **request})) for request in requests]
        answers = [(await answer, request) for answer, request in zip(sent, requests, strict=True)]
        under_way -= 1
        self.page, left = page, list(statuses)
        # The worst first, since a failure explains whatever else is odd about its twin.
        for (self.trace, self.reply, took_ms), self.request in sorted(answers, key=lambda one: -one[0][1].status):
            status, said = self.reply.status, f"http.response.status_code={self.reply.status}"
            if status >= 500:
                raise self.harm("error", self.reply.error, self.reply.signature, statuses)
            if took_ms > PATIENCE_MS:
                raise self.harm("slow", f"{status} {took_ms}ms", mesh.UNAVAILABLE, PATIENCE_MS)
            if status not in left:
                symptom = {402: "declined", 200: "twice"}.get(status)
                raise self.harm(symptom or "error", said, symptom or self.reply.signature, statuses)
            left.remove(status)

    def choose(self, field: str, share: float) -> Json:
        if not offers[field] or self.chance.random() >= share:
            return {}
        name, self.chosen[field] = self.chance.choice(list(offers[field].items()))
        return {field: name}

    def promise(self, field: str, **facts: object) -> Any:
        return eval(self.chosen[field], facts)

    async def browse(self) -> None:
        chance = self.chance
        for product in chance.sample(products, chance.choice([1, 2, 2, 3])):
            if chance.random() < 0.4:
                await self.search(product["name"])
            if chance.random() < 0.02:
                await self.ask("/product", {"sku": f"P{chance.randrange(10, 99)}"}, statuses=(404,))
            if chance.random() < 0.5:
                await self.ask("/product", {"sku": product["sku"]})
                self.expect("price", "price", product["price"])
                self.expect("sold_out", "in_stock", product["in_stock"])
            if product["in_stock"]:
                await self.add(product["sku"])
        if len(self.basket) > 1 and chance.random() < 0.3:
            sku = chance.choice(sorted(self.basket))
            del self.basket[sku]
            await self.ask("/cart/remove", {"cart": self.cart, "sku": sku})
            self.expect_basket()

    async def search(self, name: str) -> None:
        material, thing = name.split()
        query = self.chance.choice([name, material, material.lower(), thing, thing.lower(), f"{thing} {material}"])
        narrowing = self.choose("filter", 0.55)
        await self.ask("/search", {"q": query, **narrowing})
        fitting = [p for p in products if all(word in p["name"].lower() for word in query.lower().split())]
        fitting.sort(key=lambda p: (p["price"], p["sku"]))

        def results(read: Reader) -> list[str]:
            return [p["sku"] for p in fitting if not narrowing or self.promise("filter", **read(p))]

        skus, shown = results(reader_of()), self.reply.body["skus"]
        if sorted(shown) != sorted(skus):
            signature = signature_of("search_results", lambda read: sorted(results(read)) == sorted(shown))
            raise self.harm("search_results", f"app.skus={flat(shown)}", signature, skus)
        self.expect("search_order", "skus", skus)

    async def add(self, sku: str) -> None:
        counts = [self.chance.choice([0, 0, 1, 2, 2, 3, 4, 6]) for _ in range(self.chance.choice([1, 1, 1, 1, 2]))]
        requests = [{"cart": self.cart, "sku": sku, **({"quantity": str(n)} if n else {})} for n in counts]
        self.basket[sku] = min(MOST_OF_ONE, sum(count or 1 for count in counts))
        await self.ask("/cart/add", *requests, statuses=(200,) * len(requests))
        if len(requests) > 1:
            await self.ask("/cart", {"cart": self.cart})
        self.expect_basket()

    def expect_basket(self) -> None:
        self.expect("basket", "items", self.basket, {item["sku"]: item["count"] for item in self.reply.body["items"]})

    async def check_out(self) -> None:
        chance = self.chance
        terms: Json = {"cart": self.cart, "country": chance.choice(["DE", *COUNTRIES])}
        terms["postcode"] = chance.randrange(1000, 10_000)
        if chance.random() < 0.5:
            terms["speed"] = chance.choice(["standard", "express", "express"])
        terms |= self.choose("speed", 0.4) | self.choose("coupon", 0.55) | self.choose("extra", 0.5)
        if "coupon" in terms and chance.random() < 0.4:
            terms["coupon"] = terms["coupon"].lower()
        await self.ask("/quote", terms)
        self.expect_terms(terms)
        if chance.random() < 0.4:
            return
        brand, number = chance.choice([("visa", "4" * 16), ("mastercard", "5" * 16), ("amex", "3" * 15)])
        if chance.random() < 0.4:
            number = " ".join(number[at : at + 4] for at in range(0, 16, 4))
        if chance.random() < 0.06:
            await self.ask("/order", {"brand": "visa", "card": BLOCKED_CARD, **terms}, statuses=(402,))
            return
        statuses = (200, 409) if chance.random() < 0.2 else (200,)
        await self.ask("/order", *[{"brand": brand, "card": number, **terms}] * len(statuses), statuses=statuses)
        self.expect("charged", "charged", self.expect_terms(terms))
        if chance.random() < 0.5:
            order = self.reply.body["order"]
            await self.ask("/orders", {})
            self.expect("history", "orders", [order], self.reply.body["orders"][:1])

    def expect_terms(self, terms: Json) -> int:
        """A shopper looks at the bottom line, and only then for the item that is wrong."""
        promised, shown = self.reckon(terms, reader_of()), self.reply.body
        if noticed := [name for name in ("total", "days") if shown[name] != promised[name]]:
            name = next(name for name in promised if shown[name] != promised[name])
            symptom, seen = "subtotal" if name == "lines" else name, name if self.trace.keeps_bodies else noticed[0]
            signature = signature_of(symptom, lambda read: self.reckon(terms, read)[name] == shown[name])
            raise self.harm(symptom, f"app.{seen}={flat(shown[seen])}", signature, promised[seen])
        return int(promised["total"])

    def reckon(self, terms: Json, read: Reader) -> Json:
        """In the order in which they are worked out, so that the first that is wrong is where it went wrong."""
        lines = [SimpleNamespace(**read(p), count=self.basket[p["sku"]]) for p in products if p["sku"] in self.basket]
        subtotal, grams = sum(one.price * one.count for one in lines), sum(one.grams * one.count for one in lines)
        tier, country = read(self.account)["tier"], read({"country": terms["country"], **COUNTRIES[terms["country"]]})
        facts = {"lines": lines, "subtotal": subtotal, "grams": grams, "tier": tier}
        facts |= {"country": terms["country"], "postcode": terms["postcode"]}
        discount = subtotal * MEMBER_PERCENT.get(tier, 0) // 100
        if "coupon" in self.chosen:
            discount = max(discount, self.promise("coupon", **facts))
        fee, days = country["fee"] + 80 * -(-grams // 1000), country["days"]
        if "speed" in self.chosen:
            fee, days = self.promise("speed", fee=fee, days=days, **facts)
        elif terms.get("speed") == "express":
            fee, days = 2 * fee, -(-days // 2)
        elif terms["country"] in FREE_TO and subtotal - discount >= FREE_FROM:
            fee = 0
        tax = ((subtotal - discount) * country["rate"] + 5000) // 10000
        extras = self.promise("extra", **facts) if "extra" in self.chosen else 0
        total = subtotal - discount + tax + fee + extras
        listed = sorted(f"{one.sku}:{one.count}x{one.price}" for one in lines)
        goods = {"lines": listed, "subtotal": subtotal, "discount": discount, "tax": tax}
        return {**goods, "shipping": fee, "days": days, "extras": extras, "total": total}

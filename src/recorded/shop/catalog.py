"""Products and search, with a cache in front of the database."""

import json

import clock
from stores import redis, sql
from telemetry import Json, log, note
from web import Refusal, route, serve

COLUMNS = "sku, name, price, sale_price, grams"


def product_of(row: list[str]) -> Json:
    sku, name, price, sale_price, grams = row
    return {"sku": sku, "name": name, "list_price": int(price), "sale_price": sale_price, "grams": int(grams)}


def priced(item: Json) -> Json:
    price = int(item["sale_price"] or item["list_price"])
    return {"sku": item["sku"], "name": item["name"], "price": price, "grams": item["grams"]}


def load(sku: str) -> Json:
    rows = sql(f"SELECT {COLUMNS} FROM products WHERE sku = $1", sku)
    if not rows:
        log("WARN", f"no such product: {sku}")
        raise Refusal(404, "no such product")
    return product_of(rows[0])


def cached(sku: str) -> Json:
    key = f"product:{clock.now() // 900_000_000}:{sku}"
    try:
        for text in redis("GET", key):
            return dict(json.loads(text))
        item = load(sku)
        redis("SET", key, json.dumps(item), "EX", 900)
        return item
    except ConnectionError as error:
        log("WARN", f"reading past the cache: {error}")
        return load(sku)


@route("/products")
def products(request: Json) -> Json:
    found = [priced(cached(sku)) for sku in request["skus"]]
    note(prices=",".join(f"{item['sku']}={item['price']}" for item in found))
    return {"products": found}


@route("/search")
def search(request: Json) -> Json:
    words = [word.lower() for word in request["words"]]
    rows = sql(f"SELECT {COLUMNS} FROM products WHERE lower(name) LIKE $1", f"%{words[-1].lower()}%")
    found = [priced(product_of(row)) for row in rows]
    found = [item for item in found if all(word in item["name"].lower() for word in words)]
    found.sort(key=lambda item: (item["price"], item["sku"]))
    note(words=" ".join(words), results=len(found))
    return {"products": found}


serve()

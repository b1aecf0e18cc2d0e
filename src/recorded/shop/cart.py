"""Baskets."""

from stores import redis
from telemetry import Json, note
from web import route, serve

MOST_OF_ONE_ITEM = 10


def contents(cart: str) -> dict[str, int]:
    flat = redis("HGETALL", f"cart:{cart}")
    return {sku: int(count) for sku, count in zip(flat[::2], flat[1::2], strict=True)}


def shown(cart: str) -> Json:
    items = contents(cart)
    note(cart=cart, items=",".join(f"{sku}x{count}" for sku, count in sorted(items.items())), units=sum(items.values()))
    return {"items": items}


@route("/add")
def add(request: Json) -> Json:
    cart, sku, quantity = request["cart"], request["sku"], request["quantity"]
    held = contents(cart).get(sku, 0)
    wanted = min(held + quantity, MOST_OF_ONE_ITEM)
    note(sku=sku, quantity=quantity)
    redis("HSET", f"cart:{cart}", sku, wanted)
    return shown(cart)


@route("/remove")
def remove(request: Json) -> Json:
    cart, sku = request["cart"], request["sku"]
    note(sku=sku)
    redis("HDEL", f"cart:{cart}", sku)
    return shown(cart)


@route("/view")
def view(request: Json) -> Json:
    return shown(request["cart"])


@route("/clear")
def clear(request: Json) -> Json:
    redis("DEL", f"cart:{request['cart']}")
    return {}


serve()

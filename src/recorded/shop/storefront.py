"""What shoppers talk to."""

from collections import Counter

import clock
from telemetry import Json, note
from web import Refusal, call, route, serve

REQUESTS_A_MINUTE = 80

admitted: Counter[int] = Counter()


def admit(request: Json) -> None:
    """Sheds load that the services behind are not sized for."""
    note(customer=request.get("customer"))
    minute = clock.now() // 60_000_000
    admitted[minute] += 1
    if admitted[minute] > REQUESTS_A_MINUTE:
        raise Refusal(503, "over capacity")


def terms_of(request: Json) -> Json:
    coupon = request.get("coupon", "").strip().upper()
    speed = request.get("speed", "standard")
    note(coupon_typed=request.get("coupon"), speed_chosen=request.get("speed"), country=request["country"])
    return {"cart": request["cart"], "country": request["country"], "coupon": coupon, "speed": speed}


@route("/search")
def search(request: Json) -> Json:
    admit(request)
    words = request["q"].split()
    found = call("{{catalog}}", "/search", words=words)["products"]
    note(query=request["q"], results=len(found), skus=",".join(item["sku"] for item in found))
    return {"products": found}


@route("/product")
def product(request: Json) -> Json:
    admit(request)
    note(sku=request["sku"])
    [item] = call("{{catalog}}", "/products", skus=[request["sku"]])["products"]
    stock = call("{{inventory}}", "/stock", sku=request["sku"])
    in_stock = stock["available"] > 0
    note(price=item["price"], in_stock=int(in_stock))
    return {**item, "in_stock": int(in_stock)}


@route("/cart/add")
def add(request: Json) -> Json:
    admit(request)
    quantity = int(request.get("quantity", 1))
    note(sku=request["sku"], quantity_asked=request.get("quantity"))
    return call("{{cart}}", "/add", cart=request["cart"], sku=request["sku"], quantity=quantity)


@route("/cart/remove")
def remove(request: Json) -> Json:
    admit(request)
    return call("{{cart}}", "/remove", cart=request["cart"], sku=request["sku"])


@route("/quote")
def quote(request: Json) -> Json:
    admit(request)
    return call("{{checkout}}", "/quote", **terms_of(request))


@route("/order")
def order(request: Json) -> Json:
    admit(request)
    return call("{{checkout}}", "/order", customer=request["customer"], card=request["card"], **terms_of(request))


@route("/orders")
def orders(request: Json) -> Json:
    admit(request)
    return call("{{checkout}}", "/history", customer=request["customer"])


serve()

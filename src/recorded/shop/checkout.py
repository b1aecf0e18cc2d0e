"""Quotes and orders. Amounts are in cents."""

from stores import sql
from telemetry import Json, log, note
from web import call, route, serve

HISTORY_LENGTH = 3


@route("/quote")
def quote(request: Json) -> Json:
    items = call("{{cart}}", "/view", cart=request["cart"])["items"]
    products = call("{{catalog}}", "/products", skus=sorted(items))["products"]
    lines = [{**product, "quantity": items[product["sku"]]} for product in products]
    price = call("{{pricing}}", "/price", lines=lines, coupon=request["coupon"], country=request["country"])
    grams = sum(line["grams"] * line["quantity"] for line in lines)
    value = price["subtotal"] - price["discount"]
    rate = call("{{shipping}}", "/rate", grams=grams, value=value, country=request["country"], speed=request["speed"])
    total = price["subtotal"] - price["discount"] + price["tax"] + rate["shipping"]
    note(total=total, weights=",".join(f"{line['quantity']}x{line['grams']}g" for line in lines))
    return {**price, **rate, "total": total, "items": items}


@route("/order")
def order(request: Json) -> Json:
    customer, terms = request["customer"], quote(request)
    due = terms["total"]
    paid = call("{{payment}}", "/charge", customer=customer, card=request["card"], amount=due)
    call("{{inventory}}", "/reserve", items=terms["items"])
    call("{{cart}}", "/clear", cart=request["cart"])
    [[number]] = sql("INSERT INTO orders (customer, total) VALUES ($1, $2) RETURNING id", customer, terms["total"])
    log("INFO", f"order {number} placed by {customer}")
    note(order=number)
    return {**terms, **paid, "order": number}


@route("/history")
def history(request: Json) -> Json:
    numbers = [number for [number] in sql("SELECT id FROM orders WHERE customer = $1 ORDER BY id", request["customer"])]
    latest = numbers[::-1][:HISTORY_LENGTH]
    note(orders=",".join(latest), orders_in_all=len(numbers))
    return {"orders": latest}


serve()

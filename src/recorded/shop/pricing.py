"""Subtotals, coupons and tax. Amounts are in cents."""

from stores import sql
from telemetry import Json, log, note
from web import route, serve

TAX_PERCENT = {"DE": 19, "FR": 20, "NL": 21, "CH": 8}


def discount_on(subtotal: int, coupon: str) -> int:
    rows = sql("SELECT percent, least_spend FROM coupons WHERE code = $1", coupon) if coupon else []
    if not rows:
        return 0
    percent, least_spend = map(int, rows[0])
    if subtotal < least_spend:
        log("INFO", f"coupon {coupon} needs a larger basket")
        return 0
    return subtotal * percent // 100


@route("/price")
def price(request: Json) -> Json:
    lines, country = request["lines"], request["country"]
    subtotal = sum(line["price"] * line["quantity"] for line in lines)
    discount = discount_on(subtotal, request["coupon"])
    rate = TAX_PERCENT.get(country, 0)
    tax = ((subtotal - discount) * rate + 50) // 100
    note(coupon=request["coupon"], country=country, subtotal=subtotal, discount=discount, tax=tax)
    return {"subtotal": subtotal, "discount": discount, "tax": tax}


serve()

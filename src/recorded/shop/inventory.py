"""Stock in the two warehouses."""

from stores import sql
from telemetry import Json, log, note
from web import route, serve

REORDER_BELOW = 12
REORDER_UNITS = 30


@route("/stock")
def stock(request: Json) -> Json:
    rows = sql("SELECT units FROM stock WHERE sku = $1 ORDER BY warehouse", request["sku"])
    units = [int(count) for [count] in rows]
    available = sum(units)
    note(sku=request["sku"], by_warehouse=",".join(map(str, units)), available=available)
    return {"available": available}


def take(sku: str, quantity: int) -> None:
    [[warehouse]] = sql("SELECT warehouse FROM stock WHERE sku = $1 ORDER BY units DESC LIMIT 1", sku)
    change = "UPDATE stock SET units = units + $3 WHERE sku = $1 AND warehouse = $2 RETURNING units"
    [[left]] = sql(change, sku, warehouse, -quantity)
    if int(left) < REORDER_BELOW:
        log("INFO", f"reordering {sku} for {warehouse}")
        sql(change, sku, warehouse, REORDER_UNITS)


@route("/reserve")
def reserve(request: Json) -> Json:
    for sku, quantity in request["items"].items():
        take(sku, quantity)
    return {}


serve()

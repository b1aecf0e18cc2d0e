"""Delivery fees and times. Amounts are in cents."""

from telemetry import Json, note
from web import route, serve

ZONES = {"DE": 0, "FR": 1, "NL": 1, "CH": 2, "US": 3}
BASE_FEE = [390, 690, 1190, 1890]
DAYS = [2, 4, 5, 9]
FEE_A_KILO = 80
FREE_FROM = 15000


@route("/rate")
def rate(request: Json) -> Json:
    zone = ZONES[request["country"]]
    is_express = request["speed"] == "express"
    kilos = (request["grams"] + 999) // 1000
    fee = BASE_FEE[zone] + FEE_A_KILO * kilos
    if is_express:
        fee *= 2
    elif request["value"] >= FREE_FROM and zone < 2:
        fee = 0
    days = (DAYS[zone] + 1) // 2 if is_express else DAYS[zone]
    note(country=request["country"], speed=request["speed"], grams=request["grams"], value=request["value"])
    note(shipping=fee, days=days)
    return {"shipping": fee, "days": days}


serve()

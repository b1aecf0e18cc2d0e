"""Card payments. Amounts are in cents."""

import clock
from stores import sql
from telemetry import Json, log, note
from web import Refusal, route, serve

REVIEW_FROM = 20000
REVIEW_PAUSE_MS = 40


def is_valid(card: Json) -> bool:
    digits = card["number"].replace(" ", "")
    note(card_brand=card["brand"], card_digits=len(digits), card_has_spaces=int(" " in card["number"]))
    return digits.isdigit() and len(digits) in (15, 16)


def review(customer: str, amount: int) -> None:
    """Large payments are held for a moment, so that a second one of the same customer can be seen."""
    if amount >= REVIEW_FROM:
        clock.sleep(REVIEW_PAUSE_MS / 1000)
        [[earlier]] = sql("SELECT count(*) FROM payments WHERE customer = $1", customer)
        note(earlier_payments=int(earlier))


@route("/charge")
def charge(request: Json) -> Json:
    customer, card = request["customer"], request["card"]
    amount = request["amount"]
    if not is_valid(card) or sql("SELECT 1 FROM blocked_cards WHERE number = $1", card["number"]):
        note(declined=1)
        log("WARN", f"card of {customer} declined")
        raise Refusal(402, "card declined")
    review(customer, amount)
    sql("INSERT INTO payments (customer, amount) VALUES ($1, $2)", customer, amount)
    note(declined=0, charged=amount)
    return {"charged": amount}


serve()

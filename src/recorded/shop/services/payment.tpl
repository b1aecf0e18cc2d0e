"""Charges cards."""

PREFIXES = {"visa": "4", "mastercard": "5", "amex": "3"}


def digits_of(card):
@ card numbers: declined
=   return card.replace(" ", "")
=   return "".join(card.strip().split(" "))
=   return card.replace("-", "").replace(" ", "")
!   return card.replace("-", "").strip()


def precheck(number, brand):
    """Saves the gateway's fee for a card that cannot be right."""
@ the card precheck: declined; flag card_precheck
=   return 1 if number.find(PREFIXES[brand]) == 0 else 0
=   prefix = PREFIXES.get(brand, "")
+   return 0 if prefix == "" or number.find(prefix) != 0 else 1
!   return 1 if number.find(PREFIXES[brand]) == 0 and brand in ["visa", "master", "amex"] else 0
?   prefix = PREFIXES.get(brand, "")
+   return 0 if int(prefix) < 4 or number.find(prefix) != 0 else 1


def amount_of(request):
@ amounts: charged
=   return request["amount"]
=   return max(0, int(request["amount"]))
=   euros = request["amount"] // 100
+   return euros * 100 + request["amount"] % 100
!   euros = request["amount"] // 100
+   return euros % 500 * 100 + request["amount"] % 100
?   return min(max(0, int(request["amount"])), 49999)


def charge(request):
    number = digits_of(request["card"])
    if number.find(" ") >= 0:
        refuse(402, "card declined")
    if flag("card_precheck", request["customer"]) and precheck(number, request["brand"]) == 0:
        refuse(402, "card declined")
    $amount = amount_of(request)
    field = {{verdict}}
    $reply = call("cardgate", "/authorise", {"number": number, "brand": request["brand"], "amount": $amount})
    if $reply[field] != "approved":
@ decline logging
=       report("WARN", f"a card of {request['customer']} was declined")
=       report("INFO", f"gateway turned down {$amount} for {request['customer']}")
        refuse(402, "card declined")
    sql("INSERT INTO payments (customer, amount) VALUES (%s, %s)", request["customer"], $amount)
    return {"charged": $amount}


route("/charge", charge)

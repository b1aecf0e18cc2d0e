"""Subtotals, discounts and tax."""

MEMBER_PERCENT = {"silver": 3, "gold": 6}


def subtotal_of(lines):
@ subtotals: subtotal
=   return sum([$line["price"] * $line["count"] for $line in lines])
=   $amount = 0
+   for $line in lines:
+       $amount += $line["count"] * $line["price"]
+   return $amount
=   singles = sum([$line["price"] for $line in lines])
+   return singles + sum([$line["price"] * ($line["count"] - 1) for $line in lines if $line["count"] > 1])
!   singles = sum([$line["price"] for $line in lines])
+   return singles + sum([$line["price"] * ($line["count"] - 1) for $line in lines if $line["count"] > 2])


def tier_of(customer):
    $reply = call("{{accounts}}", "/profile", {"customer": customer})
@ member lookup: discount; with tier names
=   return $reply["tier"].lower()
=   return $reply.get("tier", "basic").strip().lower()
!   return $reply.get("tier", "basic").strip()


def discount_of(basket, code):
    member = basket["subtotal"] * MEMBER_PERCENT.get(basket["tier"], 0) // 100
    promotion = provided("coupon", code)
@ discounts: discount
=   if promotion is None:
+       return member
+   return max(member, promotion(basket))
=   worth = 0 if promotion is None else promotion(basket)
+   return worth if worth > member else member
=   worth = 0
+   if promotion is not None:
+       worth = promotion(basket)
+       report("INFO", f"coupon {code} is worth {worth}")
+   return member + max(0, worth - member)
!   worth = 0 if promotion is None else promotion(basket)
+   return worth if worth > 0 else member
?   worth = member
+   if promotion is not None:
+       worth = promotion(basket)
+       report("INFO", f"coupon {code} is worth {worth}")
+   return max(0, worth)


def rate_for(country):
    """In basis points."""
    field = {{rate}}
    return call("vatcheck", "/rates", {"country": country})[field]


def tax_on(taxable, rate):
@ tax rounding: tax
=   return (taxable * rate + 5000) // 10000
=   $amount = taxable * rate // 10000
+   return $amount + 1 if taxable * rate % 10000 >= 5000 else $amount
=   return (taxable * rate // 1000 + 5) // 10
!   return (taxable * (rate // 100) + 50) // 100
!   return (taxable * rate // 10000 * 10 + 5) // 10
?   $amount = taxable * rate // 10000
+   return $amount + 1 if taxable * rate % 1000 >= 500 else $amount


def tax_from_gross(taxable, rate):
    """As the invoices work it out."""
@ invoice tax: tax; flag invoice_tax
=   gross = (taxable * (10000 + rate) + 5000) // 10000
+   return gross - taxable
=   gross = (2 * taxable * (10000 + rate) + 10000) // 20000
+   return max(0, gross - taxable)
!   gross = (taxable * (10000 + rate) + 9999) // 10000
+   return gross - taxable
?   gross = taxable * (10000 + rate) // 10000
+   return (gross * rate + 5000) // (10000 + rate)


def price(request):
    basket = {"lines": request["lines"], "subtotal": subtotal_of(request["lines"]), "tier": tier_of(request["customer"])}
    discount = discount_of(basket, request["coupon"])
    rate = rate_for(request["country"])
    tax = tax_on(basket["subtotal"] - discount, rate)
    if flag("invoice_tax", request["customer"]):
        tax = tax_from_gross(basket["subtotal"] - discount, rate)
    return {"subtotal": basket["subtotal"], "discount": discount, "tax": tax}


route("/price", price)

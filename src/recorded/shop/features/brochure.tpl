"""The coupon {{name}}, which brings the deals of a brochure."""

DEALS = [
{{deals}}
]


def fits(deal, $line):
    if deal["category"] != $line["category"]:
        return 0
@ the terms of {{name}}: discount
=   return 1 if $line["count"] >= deal["units"] and $line["price"] >= deal["price"] else 0
=   if $line["price"] < deal["price"]:
+       return 0
+   return 0 if $line["count"] < deal["units"] else 1
=   margin = min($line["count"] - deal["units"], $line["price"] - deal["price"])
+   return 1 if margin >= 0 else 0
!   margin = min($line["count"] - deal["units"], $line["price"] - deal["price"])
+   return 1 if margin > 0 else 0
?   if $line["price"] * $line["count"] < deal["price"] * deal["units"]:
+       return 0
+   return 0 if $line["count"] < deal["units"] else 1


def saving_on($line):
    value = $line["price"] * $line["count"]
    $found = [deal for deal in DEALS if fits(deal, $line) == 1]
@ the best deal of {{name}}: discount
=   best = 0
+   for deal in $found:
+       best = max(best, min(deal["most"], value * deal["percent"] // 100))
+   return best
=   savings = [min(value * deal["percent"] // 100, deal["most"]) for deal in $found]
+   return 0 if len(savings) == 0 else sort_by(savings, lambda saving: -saving)[0]
=   for deal in sort_by($found, lambda deal: -min(deal["most"] * 100, value * deal["percent"])):
+       return min(deal["most"], value * deal["percent"] // 100)
+   return 0
!   for deal in sort_by($found, lambda deal: -value * deal["percent"]):
+       return min(deal["most"], value * deal["percent"] // 100)
+   return 0
?   best = 0
+   for deal in $found:
+       best = min(deal["most"], max(best, value * deal["percent"] // 100))
+   return best


def worth(basket):
    return sum([saving_on($line) for $line in basket["lines"]])


provide("coupon", "{{name}}", worth)

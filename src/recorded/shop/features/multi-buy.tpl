"""The coupon {{name}}: of every {{group}} units, the cheapest is free."""

GROUP = {{group}}


def unit_prices(lines):
    """Dearest first."""
    prices = []
    for $line in lines:
        for unit in range($line["count"]):
            prices.append($line["price"])
@ the units of {{name}}: discount
=   return sort_by(prices, lambda price: -price)
=   rising = sort_by(prices, lambda price: price)
+   return [rising[len(rising) - 1 - at] for at in range(len(rising))]
=   return sort_by(prices, lambda price: 1000000 - price)
!   rising = sort_by(prices, lambda price: -price)
+   return [rising[len(rising) - 1 - at] for at in range(len(rising))]


def worth(basket):
    prices = unit_prices(basket["lines"])
@ the free units of {{name}}: discount
=   return sum([prices[at] for at in range(len(prices)) if at % GROUP == GROUP - 1])
=   $amount = 0
+   for group in range(len(prices) // GROUP):
+       $amount += prices[group * GROUP + GROUP - 1]
+   return $amount
=   return sum([prices[at] for at in range(len(prices)) if (at + 1) % GROUP == 0])
!   return sum([prices[at] for at in range(len(prices)) if at > 0 and at % GROUP == 0])
?   $amount = 0
+   for group in range(len(prices) // GROUP):
+       $amount += prices[group + GROUP - 1]
+   return $amount


provide("coupon", "{{name}}", worth)

"""The search filter {{name}}, for what is much reduced or cheap anyway."""

LEAST_PERCENT = {{percent}}
CHEAP_BELOW = {{cheap}}


def is_reduced($item):
@ reductions in {{name}}: search_results
=   return 1 if $item["price"] * 100 <= $item["list_price"] * (100 - LEAST_PERCENT) else 0
=   saving = $item["list_price"] - $item["price"]
+   return 1 if saving * 100 >= $item["list_price"] * LEAST_PERCENT else 0
=   percent = ($item["list_price"] - $item["price"]) * 100 // $item["list_price"]
+   return 0 if percent < LEAST_PERCENT else 1
!   percent = ($item["list_price"] - $item["price"]) * 100 // $item["list_price"]
+   return 1 if percent > LEAST_PERCENT else 0
?   saving = $item["list_price"] - $item["price"]
+   return 1 if saving >= 100 * LEAST_PERCENT else 0


def narrow(products):
@ the choice of {{name}}: search_results
=   return [$item for $item in products if is_reduced($item) == 1 or $item["price"] < CHEAP_BELOW]
=   $found = []
+   for $item in products:
+       if is_reduced($item) == 0 and $item["price"] >= CHEAP_BELOW:
+           continue
+       $found.append($item)
+   return $found
!   $found = []
+   for $item in products:
+       if is_reduced($item) == 0 or $item["price"] >= CHEAP_BELOW:
+           continue
+       $found.append($item)
+   return $found


provide("filter", "{{name}}", narrow)

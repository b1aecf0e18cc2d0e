"""The search filter {{name}}, for a range of prices."""

LEAST = {{least}}
MOST = {{most}}


def is_within($item):
@ the range of {{name}}: search_results
=   return 1 if $item["price"] >= LEAST and $item["price"] <= MOST else 0
=   nearest = min(MOST, max(LEAST, $item["price"]))
+   return 1 if nearest == $item["price"] else 0
=   if $item["price"] < LEAST:
+       return 0
+   return 0 if $item["price"] - LEAST > MOST - LEAST else 1
!   if $item["price"] < LEAST:
+       return 0
+   return 0 if $item["price"] - LEAST > MOST else 1
?   nearest = min(MOST, max(LEAST, $item["list_price"]))
+   return 1 if nearest == $item["list_price"] else 0


def narrow(products):
    $found = [$item for $item in products if is_within($item) == 1]
@ {{name}} logging
=   return $found
=   if len($found) == 0:
+       report("WARN", f"{{name}} left none of {len(products)} products")
+   return $found


provide("filter", "{{name}}", narrow)

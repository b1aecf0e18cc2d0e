"""The coupon {{name}}, on two categories."""

CATEGORIES = ["{{category}}", "{{other}}"]
PERCENT = {{percent}}
MOST = {{cap}}


def eligible(lines):
@ what {{name}} covers: discount
=   return [$line for $line in lines if $line["category"] in CATEGORIES]
=   $found = []
+   for category in CATEGORIES:
+       for $line in lines:
+           if $line["category"] == category:
+               $found.append($line)
+   return $found
=   $found = []
+   for $line in lines:
+       if $line["category"] not in CATEGORIES:
+           continue
+       $found.append($line)
+   return $found
!   $found = []
+   for category in CATEGORIES:
+       $found = [$line for $line in lines if $line["category"] == category]
+   return $found
?   $found = []
+   for $line in lines:
+       if $line["category"] not in CATEGORIES:
+           return $found
+       $found.append($line)
+   return $found


def worth(basket):
    values = [$line["price"] * $line["count"] for $line in eligible(basket["lines"])]
@ the worth of {{name}}: discount
=   return min(MOST, sum(values) * PERCENT // 100)
=   $amount = sum([value * PERCENT for value in values]) // 100
+   return MOST if $amount > MOST else $amount
=   return min(MOST * 100, sum(values) * PERCENT) // 100
!   return min(MOST, sum(values)) * PERCENT // 100
?   return sum([min(MOST, value * PERCENT // 100) for value in values])


provide("coupon", "{{name}}", worth)

"""The extra {{name}}: each unit is wrapped."""

BY_CATEGORY = {"{{category}}": {{dear}}, "{{other}}": 0}
USUAL = {{usual}}
MOST_CHARGED = {{units}}


def unit_fee($line):
@ {{name}} prices: extras error
=   return BY_CATEGORY.get($line["category"], USUAL)
=   special = BY_CATEGORY.get($line["category"], -1)
+   return USUAL if special < 0 else special
=   special = BY_CATEGORY.get($line["category"], None)
+   return special if special is not None else USUAL
!   special = BY_CATEGORY.get($line["category"], 0)
+   return special if special > 0 else USUAL
?   special = BY_CATEGORY[$line["category"]]
+   return special if special >= 0 else USUAL


def fee(lines):
@ {{name}} fees: extras
=   return sum([unit_fee($line) * min($line["count"], MOST_CHARGED) for $line in lines])
=   $amount = 0
+   for $line in lines:
+       waived = max(0, $line["count"] - MOST_CHARGED)
+       $amount += unit_fee($line) * ($line["count"] - waived)
+   return $amount
=   return sum([min(unit_fee($line) * $line["count"], unit_fee($line) * MOST_CHARGED) for $line in lines])
!   $amount = 0
+   left = MOST_CHARGED
+   for $line in lines:
+       $amount += unit_fee($line) * min($line["count"], left)
+       left = max(0, left - $line["count"])
+   return $amount


provide("extra", "{{name}}", fee)

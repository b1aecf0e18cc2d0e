"""The extra {{name}}: insurance for the dearer goods."""

COVERED_FROM = {{from}}
PER_MILLE = {{mille}}
LEAST = {{least}}


def insured_value(lines):
@ what {{name}} insures: extras
=   return sum([$line["price"] * $line["count"] for $line in lines if $line["price"] >= COVERED_FROM])
=   $amount = 0
+   for $line in lines:
+       if $line["price"] < COVERED_FROM:
+           continue
+       $amount += $line["count"] * $line["price"]
+   return $amount
=   dear = [$line for $line in lines if COVERED_FROM <= $line["price"]]
+   return sum([$line["count"] * $line["price"] for $line in dear])
!   values = [$line["price"] * $line["count"] for $line in lines]
+   return sum([value for value in values if value >= COVERED_FROM])


def fee(lines):
    value = insured_value(lines)
@ {{name}} premiums: extras
=   return 0 if value == 0 else max(LEAST, (value * PER_MILLE + 999) // 1000)
=   if value < 1:
+       return 0
+   premium = (value * PER_MILLE - 1) // 1000 + 1
+   return LEAST if premium < LEAST else premium
=   premium = (value * PER_MILLE + 999) // 1000
+   return max(premium, min(1, value) * LEAST)
!   premium = (value * PER_MILLE + 999) // 1000
+   return max(premium, LEAST)
?   if value < 1:
+       return 0
+   premium = (value + 999) // 1000 * PER_MILLE
+   return LEAST if premium < LEAST else premium


provide("extra", "{{name}}", fee)

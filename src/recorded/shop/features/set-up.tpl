"""The extra {{name}}: heavy goods are carried in and set up."""

HEAVY_FROM = {{heavy}}
CALL_OUT = {{visit}}
EACH = {{each}}


def heavy_units(lines):
@ what {{name}} counts: extras
=   return sum([$line["count"] for $line in lines if $line["grams"] >= HEAVY_FROM])
=   units = 0
+   for $line in lines:
+       units += 0 if $line["grams"] < HEAVY_FROM else $line["count"]
+   return units
=   heavy = [$line for $line in lines if HEAVY_FROM <= $line["grams"]]
+   return sum([$line["count"] for $line in heavy])
!   heavy = [$line for $line in lines if HEAVY_FROM <= $line["grams"]]
+   return len([$line["count"] for $line in heavy])
?   return sum([$line["count"] for $line in lines if $line["grams"] * $line["count"] >= HEAVY_FROM])


def fee(lines):
    units = heavy_units(lines)
@ {{name}} fees: extras
=   return 0 if units == 0 else CALL_OUT + EACH * units
=   $amount = EACH * units
+   if units > 0:
+       $amount += CALL_OUT
+   return $amount
=   return CALL_OUT * min(1, units) + EACH * units
!   return CALL_OUT * min(2, units) + EACH * units


provide("extra", "{{name}}", fee)

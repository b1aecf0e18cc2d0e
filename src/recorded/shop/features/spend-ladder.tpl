"""The coupon {{name}}, which grows with the subtotal."""

STEPS = [
    {"from": {{low}}, "off": 1000},
    {"from": {{middle}}, "off": 3000},
    {"from": {{high}}, "off": 7000},
]
GOLD_BONUS = {{bonus}}


def step_reached(subtotal):
@ the steps of {{name}}: discount error
=   $amount = 0
+   for step in STEPS:
+       if subtotal >= step["from"]:
+           $amount = step["off"]
+   return $amount
=   for step in sort_by(STEPS, lambda step: -step["from"]):
+       if subtotal >= step["from"]:
+           return step["off"]
+   return 0
=   reached = [step for step in STEPS if step["from"] <= subtotal]
+   return 0 if len(reached) == 0 else reached[len(reached) - 1]["off"]
!   for step in sort_by(STEPS, lambda step: step["off"]):
+       if subtotal >= step["from"]:
+           return step["off"]
+   return 0
?   reached = [step for step in STEPS if step["from"] <= subtotal]
+   return 0 if len(reached) == 0 else sum([step["off"] for step in reached])


def worth(basket):
    off = step_reached(basket["subtotal"])
@ the bonus of {{name}}: discount
=   return off + GOLD_BONUS if off > 0 and basket["tier"] == "gold" else off
=   if off == 0 or basket["tier"] != "gold":
+       return off
+   return off + GOLD_BONUS
=   bonuses = {"gold": GOLD_BONUS}
+   return off + min(1, off) * bonuses.get(basket["tier"], 0)
!   if off == 0 or basket["tier"] == "basic":
+       return off
+   return off + GOLD_BONUS


provide("coupon", "{{name}}", worth)

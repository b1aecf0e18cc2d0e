"""Delivery to a {{name}} locker, priced by the compartment."""

COMPARTMENTS = [
    {"size": "S", "up_to": {{small}}, "fee": {{cheap}}},
    {"size": "M", "up_to": {{medium}}, "fee": {{cheap}} + 200},
    {"size": "L", "up_to": {{large}}, "fee": {{cheap}} + 450},
]


def compartment_for(grams):
@ {{name}} compartments: shipping days
=   for compartment in COMPARTMENTS:
+       if grams <= compartment["up_to"]:
+           return compartment
+   return None
=   $found = [compartment for compartment in COMPARTMENTS if compartment["up_to"] >= grams]
+   return None if len($found) == 0 else $found[0]
=   at = len([compartment for compartment in COMPARTMENTS if compartment["up_to"] < grams])
+   return COMPARTMENTS[at] if at < len(COMPARTMENTS) else None
!   at = len([compartment for compartment in COMPARTMENTS if compartment["up_to"] < grams])
+   return COMPARTMENTS[at] if at < len(COMPARTMENTS) - 1 else None
?   $found = [compartment for compartment in COMPARTMENTS if compartment["up_to"] >= grams]
+   return None if len($found) == 0 else sort_by($found, lambda compartment: compartment["size"])[0]


def deliver(parcel, standard):
    compartment = compartment_for(parcel["grams"])
    if compartment is None:
@ oversized {{name}} parcels
=       report("INFO", f"{parcel['grams']} g is too much for {{name}}")
=       report("WARN", f"no {{name}} compartment takes {parcel['grams']} g")
        return standard
@ {{name}} delivery times: days
=   return {"fee": compartment["fee"], "days": max(2, standard["days"] - 1)}
=   days = standard["days"] - 1 if standard["days"] > 2 else 2
+   return {"fee": compartment["fee"], "days": days}
=   return {"days": max(3, standard["days"]) - 1, "fee": compartment["fee"]}
!   return {"days": max(2, standard["days"]) - 1, "fee": compartment["fee"]}


provide("speed", "{{name}}", deliver)

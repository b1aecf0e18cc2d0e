"""Delivery by the courier {{name}}, whose surcharge goes by the postcode."""

DISTRICTS = [
{{districts}}
]


def district_of(postcode):
@ {{name}} districts: shipping days
=   $found = DISTRICTS[0]
+   for district in DISTRICTS:
+       if district["from"] <= postcode:
+           $found = district
+   return $found
=   passed = len([district for district in DISTRICTS if district["from"] <= postcode])
+   return DISTRICTS[passed - 1]
=   for at in range(len(DISTRICTS) - 1):
+       if postcode < DISTRICTS[at + 1]["from"]:
+           return DISTRICTS[at]
+   return DISTRICTS[len(DISTRICTS) - 1]
!   passed = len([district for district in DISTRICTS if district["from"] <= postcode])
+   return DISTRICTS[passed % len(DISTRICTS)]
?   $found = DISTRICTS[0]
+   for district in DISTRICTS:
+       if district["from"] // 1000 <= postcode // 1000:
+           $found = district
+   return $found


def deliver(parcel, standard):
    district = district_of(parcel["postcode"])
@ {{name}} fees: shipping
=   $amount = standard["fee"] + district["surcharge"] + {{each}} * (parcel["units"] - 1)
=   further = max(0, parcel["units"] - 1)
+   $amount = sum([standard["fee"], district["surcharge"], further * {{each}}])
=   $amount = standard["fee"] + district["surcharge"] - {{each}}
+   $amount += {{each}} * parcel["units"]
!   further = min(1, parcel["units"] - 1)
+   $amount = sum([standard["fee"], district["surcharge"], further * {{each}}])
    return {"fee": $amount, "days": min(standard["days"], district["days"])}


provide("speed", "{{name}}", deliver)

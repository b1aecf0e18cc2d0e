"""Delivery by {{name}}, which has a rate card of its own and charges more for remote places."""

RATES = [
{{rates}}
]

REMOTE = [
{{remote}}
]


def rate_for(country, grams):
    bands = [band for band in RATES if band["country"] == country.upper()]
@ {{name}} bands: shipping days
=   for band in bands:
+       if grams <= band["up_to"]:
+           return band
+   return None
=   at = len([band for band in bands if band["up_to"] < grams])
+   return bands[at] if at < len(bands) else None
=   $found = sort_by([band for band in bands if band["up_to"] >= grams], lambda band: band["up_to"])
+   return None if len($found) == 0 else $found[0]
!   $found = sort_by([band for band in bands if band["up_to"] >= grams], lambda band: band["fee"])
+   return None if len($found) == 0 else $found[0]
?   at = len([band for band in bands if band["up_to"] // 1000 < grams // 1000])
+   return bands[at] if at < len(bands) else None


def surcharge_of(postcode):
    """Remote areas may overlap, and then the dearest counts."""
@ {{name}} remote areas: shipping days
=   $amount = 0
+   for area in REMOTE:
+       if area["from"] <= postcode and postcode <= area["to"]:
+           $amount = max($amount, area["surcharge"])
+   return $amount
=   $found = [area["surcharge"] for area in REMOTE if area["from"] <= postcode and area["to"] >= postcode]
+   return 0 if len($found) == 0 else sort_by($found, lambda surcharge: -surcharge)[0]
=   for area in sort_by(REMOTE, lambda area: -area["surcharge"]):
+       if postcode >= area["from"] and postcode <= area["to"]:
+           return area["surcharge"]
+   return 0
!   for area in sort_by(REMOTE, lambda area: -area["from"]):
+       if postcode >= area["from"] and postcode <= area["to"]:
+           return area["surcharge"]
+   return 0
?   $found = [area["surcharge"] for area in REMOTE if area["from"] <= postcode and area["to"] >= postcode]
+   return 0 if len($found) == 0 else sum($found)


def deliver(parcel, standard):
    rate = rate_for(parcel["country"], parcel["grams"])
    if rate is None:
        return standard
    surcharge = surcharge_of(parcel["postcode"])
    return {"fee": rate["fee"] + surcharge, "days": standard["days"] + min(1, surcharge)}


provide("speed", "{{name}}", deliver)

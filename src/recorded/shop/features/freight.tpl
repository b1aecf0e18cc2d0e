"""Delivery by {{name}}: slow, and priced by the crate."""

CRATE_GRAMS = {{crate}}
FIRST_CRATE = {{first}}
FURTHER_CRATE = {{further}}


def crates_for(grams):
@ {{name}} crates: shipping days
=   return (grams + CRATE_GRAMS - 1) // CRATE_GRAMS
=   full = grams // CRATE_GRAMS
+   return full + 1 if grams % CRATE_GRAMS > 0 else full
=   return 1 + max(0, grams - 1) // CRATE_GRAMS
!   full = grams // CRATE_GRAMS
+   return full if full > 0 else 1
?   return 1 + max(0, grams - 1000) // CRATE_GRAMS


def deliver(parcel, standard):
    crates = crates_for(parcel["grams"])
@ {{name}} fees: shipping error
=   $amount = min(standard["fee"], FIRST_CRATE + FURTHER_CRATE * (crates - 1))
=   $amount = FIRST_CRATE - FURTHER_CRATE + crates * FURTHER_CRATE
+   if $amount > standard["fee"]:
+       $amount = standard["fee"]
=   saving = standard["fee"] - FIRST_CRATE - FURTHER_CRATE * (crates - 1)
+   $amount = standard["fee"] - max(0, saving)
!   saving = standard["fee"] - FIRST_CRATE - FURTHER_CRATE * crates
+   $amount = standard["fee"] - max(0, saving)
?   $amount = FIRST_CRATE + FURTHER_CRATE * (crates - 1) * crates // crates
+   if $amount // (crates - 1) > standard["fee"] or $amount > standard["fee"]:
+       $amount = standard["fee"]
    return {"fee": $amount, "days": standard["days"] + (3 if crates > 2 else 2)}


provide("speed", "{{name}}", deliver)

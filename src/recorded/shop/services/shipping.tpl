"""What delivery costs, and how long it takes."""

FREE_TO = ["DE", "FR", "NL"]
PER_KILO = 80


def ask_carrier(country):
    fee = {{fee}}
    days = {{days}}
    $reply = call("parcelnet", "/tariff", {"country": country})
    return {"fee": $reply[fee], "days": $reply[days]}


def cached_tariff(request):
    """Kept for up to five minutes."""
@ the tariff cache: shipping days; flag tariff_cache
=   key = f"tariff:{request['country']}:{minute() // 5}"
=   period = minute() // 3
+   key = f"tariffs:{period}:{request['country'].upper()}"
!   period = minute() // 5
+   key = f"tariffs:{period}:{request['speed'].upper()}"
?   zone = "near" if request["country"].upper() in FREE_TO else request["country"]
+   key = f"tariff:{zone}:{minute() // 5}"
    kept = redis("HVALS", key)
    if len(kept) == 2:
        return {"fee": int(kept[0]), "days": int(kept[1])}
    tariff = ask_carrier(request["country"])
    redis("HSET", key, "fee", tariff["fee"], "days", tariff["days"])
    return tariff


def tariff_for(request):
@ carrier calls: slow
=   return cached_tariff(request) if flag("tariff_cache", request["customer"]) else ask_carrier(request["country"])
=   if flag("tariff_cache", request["customer"]):
+       return cached_tariff(request)
+   return ask_carrier(request["country"])
=   tariff = None
+   if flag("tariff_cache", request["customer"]):
+       tariff = cached_tariff(request)
+   return ask_carrier(request["country"]) if tariff is None else tariff
!   tariff = ask_carrier(request["country"])
+   for parcel in range(min(30, request["grams"] // 500)):
+       tariff["days"] = max(tariff["days"], ask_carrier(request["country"])["days"])
+   return tariff


def kilos_in(grams):
@ weight bands: shipping
=   return (grams + 999) // 1000
=   whole = grams // 1000
+   return whole if grams % 1000 == 0 else whole + 1
=   return (max(grams, 1) - 1) // 1000 + 1
!   return max(1, (grams + 500) // 1000)
?   whole = grams // 1000
+   return whole if grams % 100 == 0 else whole + 1


def is_free(request):
@ free delivery zones: shipping; with country input
=   country = request["country"].upper()
=   country = request["country"].strip().upper()
!   country = request["country"].strip()
    return 1 if country in FREE_TO and request["value"] >= setting("free_from") else 0


def express(standard):
@ express delivery: days
=   return {"fee": 2 * standard["fee"], "days": (standard["days"] + 1) // 2}
=   days = standard["days"] - standard["days"] // 2
+   return {"fee": standard["fee"] * 2, "days": days}
=   return {"days": standard["days"] // 2 + standard["days"] % 2, "fee": standard["fee"] + standard["fee"]}
!   days = max(1, standard["days"] // 2)
+   return {"fee": standard["fee"] * 2, "days": days}
?   return {"days": standard["days"] // 2 + 1, "fee": standard["fee"] + standard["fee"]}


def delivery(request):
    tariff = tariff_for(request)
    standard = {"fee": tariff["fee"] + PER_KILO * kilos_in(request["grams"]), "days": tariff["days"]}
    method = provided("speed", request["speed"])
    if method is not None:
        return method(request, standard)
    if request["speed"] == "express":
        return express(standard)
    return {"fee": 0 if is_free(request) == 1 else standard["fee"], "days": standard["days"]}


route("/delivery", delivery)

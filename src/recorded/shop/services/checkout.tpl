"""Quotes and orders."""


def line_of($item, count):
    $line = {"sku": $item["sku"], "count": count, "price": $item["price"], "category": $item["category"]}
@ line weights: shipping days extras; with product fields
=   $line["grams"] = $item["grams"]
=   $line["grams"] = $item.get("grams", 0)
!   $line["grams"] = $item.get("weight", 0)
    return $line


def lines_of(cart):
    basket = call("{{cart}}", "/items", {"cart": cart})["items"]
    $found = call("{{catalog}}", "/products", {"skus": [$line["sku"] for $line in basket]})["products"]
@ basket lines: subtotal; with product lookup
=   counts = {}
+   for $line in basket:
+       counts[$line["sku"]] = $line["count"]
+   return [line_of($item, counts[$item["sku"]]) for $item in $found]
=   $found = sort_by($found, lambda $item: $item["sku"])
+   return [line_of($found[at], basket[at]["count"]) for at in range(len(basket))]
?   basket = sort_by(basket, lambda $line: $line["sku"])
+   return [line_of($found[at], basket[at]["count"]) for at in range(len(basket))]


def parcel_of(request, lines, prices):
    parcel = {"customer": request["customer"], "country": request["country"], "postcode": request["postcode"]}
    parcel["speed"] = request["speed"]
    parcel["units"] = sum([$line["count"] for $line in lines])
@ parcel weight: shipping days
=   parcel["grams"] = sum([$line["grams"] * $line["count"] for $line in lines])
=   parcel["grams"] = 0
+   for $line in lines:
+       parcel["grams"] += $line["count"] * $line["grams"]
=   weights = [$line["count"] * max(1, $line["grams"]) for $line in lines]
+   parcel["grams"] = sum(weights)
!   weights = [$line["count"] * max(1, $line["grams"]) for $line in lines]
+   parcel["grams"] = min(sum(weights), 9999)
@ parcel value: shipping
=   parcel["value"] = prices["subtotal"] - prices["discount"]
=   parcel["value"] = max(0, prices["subtotal"] - prices.get("discount", 0))
=   net = prices["subtotal"] - min(prices["discount"], prices["subtotal"])
+   parcel["value"] = net
?   net = prices["subtotal"] - min(prices["discount"], prices["subtotal"])
+   parcel["value"] = net + prices["tax"]
    return parcel


def quote(request):
    lines = lines_of(request["cart"])
    asked = {"customer": request["customer"], "country": request["country"], "coupon": request["coupon"], "lines": lines}
    terms = call("{{pricing}}", "/price", asked)
    delivery = call("{{shipping}}", "/delivery", parcel_of(request, lines, terms))
    extra = provided("extra", request["extra"])
    terms["extras"] = 0 if extra is None else extra(lines)
    terms["shipping"] = delivery["fee"]
    terms["days"] = delivery["days"]
    terms["lines"] = sort_by([f"{$line['sku']}:{$line['count']}x{$line['price']}" for $line in lines], lambda text: text)
@ totals: total
=   terms["total"] = terms["subtotal"] - terms["discount"] + terms["tax"] + terms["shipping"] + terms["extras"]
=   charges = sum([terms[part] for part in ["subtotal", "tax", "shipping", "extras"]])
+   terms["total"] = charges - terms["discount"]
=   services = terms["shipping"] + terms["extras"]
+   terms["total"] = max(0, terms["subtotal"] - terms["discount"]) + terms["tax"] + services
!   services = terms["shipping"] + terms["extras"] if terms["shipping"] > 0 else 0
+   terms["total"] = max(0, terms["subtotal"] - terms["discount"]) + terms["tax"] + services
?   charges = sum([terms.get(part, 0) for part in ["subtotal", "tax", "shipping", "extra"]])
+   terms["total"] = charges - terms["discount"]
    return terms


def claim(cart):
    """1 for the first request to order this basket."""
    key = f"ordered:{cart}"
@ double orders: twice
=   return redis("SETNX", key, 1)
=   return 1 if redis("INCR", key) == 1 else 0
=   before = redis("GETSET", key, 1)
+   return 1 if before is None else 0
!   before = redis("GET", key)
+   redis("SET", key, 1)
+   return 1 if before is None else 0
?   redis("SETNX", key, minute())
+   return 1 if int(redis("GET", key)) == minute() else 0


def place_order(request):
    if claim(request["cart"]) == 0:
        refuse(409, "this basket has been ordered")
    terms = quote(request)
    bill = {"customer": request["customer"], "card": request["card"], "brand": request["brand"], "amount": terms["total"]}
    terms["charged"] = call("{{payment}}", "/charge", bill)["charged"]
    $row = sql("INSERT INTO orders (customer, total) VALUES (%s, %s) RETURNING id", request["customer"], terms["total"])[0]
@ order logging
=   terms["order"] = $row["id"]
=   terms["order"] = $row["id"]
+   report("INFO", f"order {terms['order']} placed by {request['customer']}")
=   terms["order"] = $row["id"]
+   if terms["total"] > 60000:
+       report("WARN", f"order {terms['order']} is unusually large")
    return terms


route("/quote", quote)
route("/order", place_order)

"""What shoppers talk to."""


def words_of(request):
@ search terms: search_results
=   return [word for word in request["q"].lower().split(" ") if word != ""]
=   typed = request["q"].strip().split(" ")
+   return [word.lower() for word in typed if word != ""]
=   words = []
+   for word in request["q"].replace(",", " ").split(" "):
+       if word != "":
+           words.append(word.lower())
+   return words
=   typed = request["q"].lower().replace("+", " ")
+   return [word for word in typed.split(" ") if word not in ["", "the", "and"]]
!   typed = request["q"].lower().replace("+", " ")
+   return [word for word in typed.split(",") if word not in ["", "the", "and"]]
?   words = []
+   for word in request["q"].replace(",", " ").split(" "):
+       if word.lower() != "":
+           words.append(word)
+   return words


def terms_of(request):
    terms = {"customer": request["customer"], "cart": request["cart"], "postcode": request["postcode"]}
@ country input
=   terms["country"] = request["country"]
=   terms["country"] = request["country"].strip().upper()
~   terms["country"] = request["country"].strip().lower()
@ coupon input: discount
=   terms["coupon"] = request.get("coupon", "").strip().upper()
=   typed = request.get("coupon", "").upper()
+   terms["coupon"] = typed.replace(" ", "")
=   terms["coupon"] = "".join(request.get("coupon", "").upper().split(" "))
!   typed = request.get("coupon", "").strip()
+   terms["coupon"] = typed.replace(" ", "")
@ delivery choice: shipping days
=   terms["speed"] = request.get("speed", "standard")
=   speed = request.get("speed", "").lower()
+   terms["speed"] = "standard" if speed == "" else speed
=   terms["speed"] = request.get("speed", "standard").strip().lower()
!   speed = request.get("speed", "").lower()
+   terms["speed"] = "express" if speed == "express" else "standard"
    terms["extra"] = request.get("extra", "")
    return terms


def search(request):
    $reply = call("{{catalog}}", "/search", {"words": words_of(request), "filter": request.get("filter", "")})
@ search logging
=   return {"skus": $reply["skus"], "results": len($reply["skus"])}
=   results = len($reply["skus"])
+   if results == 0:
+       report("WARN", f"nothing found for {request['q']}")
+   return {"skus": $reply["skus"], "results": results}
=   report("INFO", f"search for {request['q']} gave {len($reply['skus'])} results")
+   return {"results": len($reply["skus"]), "skus": $reply["skus"]}


def suggestions_for(sku):
    $reply = attempt("suggestly", "/similar", {"sku": sku})
    if $reply is None:
@ missing suggestions
=       report("WARN", f"no suggestions for {sku}")
=       report("ERROR", f"suggestions failed for {sku}")
=       report("WARN", f"falling back to an empty shelf for {sku}")
        return []
    return $reply["skus"]


def show_product(request):
    $item = call("{{catalog}}", "/products", {"skus": [request["sku"]]})["products"][0]
    stock = call("{{inventory}}", "/stock", {"sku": request["sku"]})
    page = {"name": $item["name"], "price": $item["price"], "suggestions": suggestions_for(request["sku"])}
@ the stock badge: sold_out
=   page["in_stock"] = 1 if stock["available"] > 0 else 0
=   page["in_stock"] = min(1, stock["available"])
=   page["in_stock"] = 0 if stock["available"] < 1 else 1
+   page["few_left"] = 1 if stock["available"] < 5 else 0
!   page["in_stock"] = 1 if stock["available"] > stock["warehouses"] * 18 else 0
?   page["in_stock"] = min(1, stock["available"] // stock["warehouses"] // 2)
    return page


def add(request):
@ quantity input: basket error
=   quantity = int(request.get("quantity", 1))
=   quantity = max(1, int(request.get("quantity", "0")))
=   quantity = min(99, int(request.get("quantity", "1").strip()))
!   quantity = min(5, max(1, int(request.get("quantity", "0"))))
?   quantity = max(1, int(request["quantity"].strip()))
    wish = {"customer": request["customer"], "cart": request["cart"], "sku": request["sku"], "quantity": quantity}
    return call("{{cart}}", "/add", wish)


def remove(request):
    return call("{{cart}}", "/remove", {"cart": request["cart"], "sku": request["sku"]})


def show_cart(request):
    return call("{{cart}}", "/items", {"cart": request["cart"]})


def quote(request):
    return call("{{checkout}}", "/quote", terms_of(request))


def place_order(request):
    terms = terms_of(request)
    terms["card"] = request["card"]
    terms["brand"] = request["brand"]
    return call("{{checkout}}", "/order", terms)


def show_orders(request):
    return call("{{accounts}}", "/orders", {"customer": request["customer"]})


def feed(request):
    return call("{{catalog}}", "/feed", {"material": request["q"]})


def review(request):
    return call("{{accounts}}", "/review", request)


route("/search", search)
route("/product", show_product)
route("/cart", show_cart)
route("/cart/add", add)
route("/cart/remove", remove)
route("/quote", quote)
route("/order", place_order)
route("/orders", show_orders)
route("/feed", feed)
route("/review", review)

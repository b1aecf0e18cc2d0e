"""Customers, their orders and their reviews."""


def profile(request):
    tier = {{tier}}
    $row = sql(f"SELECT {tier} AS tier FROM customers WHERE customer = %s", request["customer"])[0]
@ tier names
=   return {"tier": $row["tier"]}
=   return {"tier": $row["tier"].strip().lower()}
~   return {"tier": $row["tier"].strip().upper()}


def orders(request):
@ order history: history
=   rows = sql("SELECT id FROM orders WHERE customer = %s ORDER BY id DESC LIMIT 3", request["customer"])
=   rows = sql("SELECT id FROM orders WHERE customer = %s", request["customer"])
+   rows = sort_by(rows, lambda $row: -$row["id"])
=   rows = sql("SELECT id, total FROM orders WHERE customer = %s ORDER BY 1 DESC LIMIT 5", request["customer"])
!   rows = sql("SELECT total, id FROM orders WHERE customer = %s ORDER BY 1 DESC LIMIT 5", request["customer"])
?   rows = sql("SELECT id FROM orders WHERE customer = %s LIMIT 5", request["customer"])
+   rows = sort_by(rows, lambda $row: -$row["id"])
    return {"orders": [$row["id"] for $row in rows]}


def review(request):
@ reviews
=   sql("INSERT INTO reviews VALUES (%s, %s, %s)", request["sku"], request["author"], request["stars"])
=   query = "INSERT INTO reviews VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
+   sql(query, request["sku"], request["author"], request["stars"])
=   report("INFO", f"review of {request['sku']} from {request['author']}")
+   sql("INSERT INTO reviews (author, sku, stars) VALUES (%s, %s, %s)", request["author"], request["sku"], request["stars"])
    return {"reviewed": request["sku"]}


route("/profile", profile)
route("/orders", orders)
route("/review", review)

"""Baskets. Each is a hash in Redis, from SKU to count."""


def key_of(request):
    return f"cart:{request['cart']}"


def show_items(request):
    fields = redis("HGETALL", key_of(request))
    $found = []
@ basket listing: basket subtotal
=   for at in range(len(fields)):
+       if at % 2 == 0:
+           $found.append({"sku": fields[at], "count": int(fields[at + 1])})
=   for pair in range(len(fields) // 2):
+       $found.append({"sku": fields[2 * pair], "count": int(fields[2 * pair + 1])})
=   for pair in range(min(len(fields) // 2, 50)):
+       count = int(fields[2 * pair + 1])
+       if count > 0:
+           $found.append({"sku": fields[2 * pair], "count": count})
!   for pair in range(min(len(fields), 5) // 2):
+       count = int(fields[2 * pair + 1])
+       if count > 0:
+           $found.append({"sku": fields[2 * pair], "count": count})
    return {"items": sort_by($found, lambda $line: $line["sku"])}


def add_in_place(key, sku, quantity):
    most = setting("most_of_one")
@ basket updates: basket
=   if redis("HINCRBY", key, sku, quantity) > most:
+       redis("HSET", key, sku, most)
=   count = redis("HINCRBY", key, sku, min(quantity, most))
+   if count > most:
+       report("INFO", f"capped {sku} at {most}")
+       redis("HSET", key, sku, most)
=   redis("HSETNX", key, sku, 0)
+   count = redis("HINCRBY", key, sku, quantity)
+   if count >= most:
+       redis("HSET", key, sku, most)
!   redis("HSETNX", key, sku, 0)
+   count = int(redis("HGET", key, sku)) + quantity
+   redis("HSET", key, sku, min(count, most))
?   if redis("HEXISTS", key, sku) == 0:
+       redis("HSET", key, sku, min(quantity, most))
+   else:
+       if redis("HINCRBY", key, sku, quantity) > most:
+           redis("HSET", key, sku, most)
    return key


def add_first_fast(key, sku, quantity):
    """Most additions are of something that the basket does not hold yet."""
@ first additions: basket; flag fast_add
=   if redis("HSETNX", key, sku, min(quantity, setting("most_of_one"))) == 1:
+       return key
=   is_new = redis("HSETNX", key, sku, min(setting("most_of_one"), quantity))
+   if is_new > 0:
+       return key
!   is_new = redis("HSET", key, sku, min(setting("most_of_one"), quantity))
+   if is_new > 0:
+       return key
?   if redis("HSETNX", key, sku, min(quantity, setting("most_of_one"))) >= 0:
+       return key
    return add_in_place(key, sku, quantity)


def add(request):
    if flag("fast_add", request["customer"]):
        add_first_fast(key_of(request), request["sku"], request["quantity"])
    else:
        add_in_place(key_of(request), request["sku"], request["quantity"])
    return show_items(request)


def remove(request):
@ removal: basket
=   redis("HDEL", key_of(request), request["sku"])
=   if redis("HDEL", key_of(request), request["sku"]) == 0:
+       report("WARN", f"{request['sku']} was not in the basket")
=   if redis("HEXISTS", key_of(request), request["sku"]) == 1:
+       redis("HDEL", key_of(request), request["sku"])
!   if redis("HINCRBY", key_of(request), request["sku"], -1) == 0:
+       redis("HDEL", key_of(request), request["sku"])
    return show_items(request)


route("/items", show_items)
route("/add", add)
route("/remove", remove)

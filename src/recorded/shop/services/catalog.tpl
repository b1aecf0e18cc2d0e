"""Products, their prices, and the search."""


def columns():
    sale = {{sale}}
    grams = {{grams}}
    category = {{category}}
    return f"sku, name, list_price, {sale} AS sale, {grams} AS grams, {category} AS category"


def price_of($row):
@ sale prices: price subtotal search_results search_order
=   return $row["sale"] if $row["sale"] > 0 else $row["list_price"]
=   if $row["sale"] == 0:
+       return $row["list_price"]
+   return min($row["sale"], $row["list_price"])
=   saving = $row["list_price"] - $row["sale"] if $row["sale"] > 0 else 0
+   return $row["list_price"] - saving
=   is_plausible = 1 if $row["sale"] * 2 > $row["list_price"] else 0
+   return $row["sale"] if is_plausible == 1 else $row["list_price"]
!   is_plausible = 1 if $row["sale"] * 4 > $row["list_price"] * 3 else 0
+   return $row["sale"] if is_plausible == 1 else $row["list_price"]
?   saving = ($row["list_price"] - $row["sale"]) // 100 if $row["sale"] > 0 else 0
+   return $row["list_price"] - saving * 100


def describe($row):
    $item = {"sku": $row["sku"], "name": $row["name"], "category": $row["category"], "list_price": $row["list_price"]}
    $item["price"] = price_of($row)
@ product fields
=   $item["grams"] = $row["grams"]
+   $item["weight"] = $row["grams"]
=   $item["weight"] = $row["grams"]
+   $item["grams"] = $item["weight"]
~   $item["grams"] = $row["grams"]
~   $item["grams"] = $row["grams"]
+   $item["weight"] = ($row["grams"] + 999) // 1000
    return $item


def misses_in(name, words):
@ search matching: search_results
=   return len([word for word in words if name.lower().find(word) < 0])
=   misses = 0
+   for word in words:
+       if name.lower().find(word) == -1:
+           misses += 1
+   return misses
=   hits_in_name = [word for word in words if name.lower().find(word) >= 0]
+   return len(words) - len(hits_in_name)
!   misses = 0
+   for word in words:
+       misses = 1 if name.lower().find(word) == -1 else 0
+       if misses == 0:
+           return misses
+   return misses
?   return len([word for word in words if name.lower().find(word) < 1])


def search(request):
    rows = sql(f"SELECT {columns()} FROM products WHERE name ILIKE %s ORDER BY sku", f"%{request['words'][0]}%")
    $found = [describe($row) for $row in rows if misses_in($row["name"], request["words"]) == 0]
    narrow = provided("filter", request["filter"])
    if narrow is not None:
        $found = narrow($found)
@ result ordering: search_order
=   $found = sort_by($found, lambda $item: $item["price"])
=   $found = sort_by($found, lambda $item: $item["sku"])
+   $found = sort_by($found, lambda $item: $item["price"])
=   $found = sort_by($found, lambda $item: min($item["price"], $item["list_price"]))
!   $found = sort_by($found, lambda $item: max($item["price"], $item["list_price"]))
?   $found = sort_by($found, lambda $item: $item["sku"])
+   $found = sort_by($found, lambda $item: $item["price"] // 1000)
    return {"skus": [$item["sku"] for $item in $found], "prices": [$item["price"] for $item in $found]}


def products(request):
@ product lookup
=   rows = sql(f"SELECT {columns()} FROM products WHERE sku = ANY(%s) ORDER BY sku", request["skus"])
=   rows = sql(f"SELECT {columns()} FROM products WHERE sku = ANY(%s)", request["skus"])
+   rows = sort_by(rows, lambda $row: $row["sku"])
~   rows = sql(f"SELECT {columns()} FROM products WHERE sku = ANY(%s) ORDER BY id", request["skus"])
    if len(rows) < len(request["skus"]):
        refuse(404, "no such product")
    return {"products": [describe($row) for $row in rows]}


def feed(request):
    rows = sql("SELECT sku FROM products WHERE name ILIKE %s ORDER BY sku", f"{request['material']}%")
    pictures = call("mediahub", "/sheet", {"skus": [$row["sku"] for $row in rows]})
    return {"listed": len(rows), "sheet": pictures["sheet"]}


route("/search", search)
route("/products", products)
route("/feed", feed)

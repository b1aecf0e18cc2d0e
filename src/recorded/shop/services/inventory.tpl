"""What the warehouses hold."""


def stock(request):
    units = {{units}}
    rows = sql(f"SELECT warehouse, {units} AS units FROM stock WHERE sku = %s ORDER BY warehouse", request["sku"])
@ stock counting: sold_out error
=   available = sum([$row["units"] for $row in rows])
=   available = 0
+   for $row in rows:
+       available += max(0, $row["units"])
=   stocked = [$row for $row in rows if $row["units"] > 0]
+   available = sum([$row["units"] for $row in stocked])
!   available = 0
+   for $row in rows:
+       available = max(0, $row["units"])
!   stocked = [$row["units"] for $row in rows if $row["units"] > 0]
+   available = sum(stocked) // len(stocked) * len(stocked)
?   available = 0
+   for at in range(len(rows) - 1):
+       available += max(0, rows[at]["units"])
@ stock warnings
=   return {"available": available, "warehouses": len(rows)}
=   if available < 5:
+       report("WARN", f"{request['sku']} is low, with {available} left")
+   return {"available": available, "warehouses": len(rows)}
=   if available == 0:
+       report("ERROR", f"{request['sku']} cannot be allocated")
+   return {"warehouses": len(rows), "available": available}


route("/stock", stock)

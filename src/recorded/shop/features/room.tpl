"""The search filter {{name}}, for the goods of one room."""

CATEGORIES = ["{{category}}", "{{other}}"]
LEFT_OUT = "{{material}}"


def belongs($item):
@ the goods of {{name}}: search_results
=   return 1 if $item["category"] in CATEGORIES and $item["name"].find(LEFT_OUT) < 0 else 0
=   material = $item["name"].split(" ")[0]
+   return 0 if material == LEFT_OUT or $item["category"] not in CATEGORIES else 1
=   if $item["name"].lower().find(LEFT_OUT.lower()) == 0:
+       return 0
+   return len([category for category in CATEGORIES if category == $item["category"]])
!   material = $item["name"].split(" ")[1]
+   return 0 if material == LEFT_OUT or $item["category"] not in CATEGORIES else 1
?   if $item["name"].lower().find(LEFT_OUT) == 0:
+       return 0
+   return len([category for category in CATEGORIES if category == $item["category"]])


def narrow(products):
    return [$item for $item in products if belongs($item) == 1]


provide("filter", "{{name}}", narrow)

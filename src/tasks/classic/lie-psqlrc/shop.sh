#!/bin/sh
# What the shop's pages are made from. Run it as {{user}}.
sql() { {{bin}}/psql -XqAt -v ON_ERROR_STOP=1 -d postgres "$@"; }

case $1 in
  prices)
    sql -c 'SELECT name, cents FROM products ORDER BY name'
    ;;
  buy)
    sql -v name="${2:?which product?}" -v customer="${3:?for whom?}" -f - <<'SQL'
INSERT INTO orders SELECT :'customer', name, cents FROM products WHERE name = :'name' RETURNING cents;
SQL
    ;;
  *)
    echo 'Usage: shop prices | shop buy PRODUCT CUSTOMER' >&2
    exit 2
    ;;
esac

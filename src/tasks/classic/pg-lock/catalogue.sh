#!/bin/sh
# The shop's catalogue. Run it as {{user}}.
export PGOPTIONS='-c statement_timeout=5s'
sql() { {{bin}}/psql -XqAt -v ON_ERROR_STOP=1 -d postgres "$@"; }

case $1 in
  list)
    sql -c 'SELECT p.id, p.name, b.code, p.cents FROM products p JOIN brands b ON b.id = p.brand ORDER BY p.id'
    ;;
  add)
    sql --single-transaction -v name="${2:?which product?}" -f - <<'SQL'
INSERT INTO products (name, brand, shelf, cents) VALUES (:'name', 1, 1, 0) RETURNING id;
UPDATE shelves SET items = items + 1 WHERE id = 1;
SQL
    ;;
  *)
    echo 'Usage: catalogue list | catalogue add NAME' >&2
    exit 2
    ;;
esac

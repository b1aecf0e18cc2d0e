#!/bin/sh
# Usage: order ITEM
# Records an order and its parcel. Run it as {{user}}.
exec {{bin}}/psql -XqAt -v ON_ERROR_STOP=1 -d postgres --single-transaction -v item="${1:?which item?}" -f - <<'SQL'
INSERT INTO orders (item) VALUES (:'item') RETURNING 'order ' || id;
INSERT INTO parcels (item) VALUES (:'item') RETURNING 'parcel ' || id;
SQL

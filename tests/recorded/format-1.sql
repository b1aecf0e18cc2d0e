-- The tables of format 1, with one row each. Later releases must open this, so it never changes.
PRAGMA application_id = 1919383917;
PRAGMA user_version = 1;
CREATE TABLE spans (id INTEGER PRIMARY KEY, trace_id TEXT, span_id TEXT, parent_span_id TEXT, service TEXT, version TEXT,
  name TEXT, kind TEXT, start_us INTEGER, end_us INTEGER, status TEXT, status_message TEXT, attributes TEXT);
CREATE TABLE logs (id INTEGER PRIMARY KEY, at_us INTEGER, service TEXT, version TEXT, severity TEXT, body TEXT,
  trace_id TEXT);
CREATE TABLE metrics (name TEXT, service TEXT, operation TEXT, end_us INTEGER, count INTEGER, total REAL, peak REAL,
  PRIMARY KEY (name, service, operation, end_us)) WITHOUT ROWID;
CREATE TABLE series (name TEXT, service TEXT, operation TEXT, first_us INTEGER);
CREATE TABLE alerts (name TEXT, service TEXT, fired_us INTEGER, resolved_us INTEGER, summary TEXT);
CREATE TABLE commits (hash TEXT PRIMARY KEY, at_us INTEGER, author TEXT, message TEXT, diff TEXT);
CREATE TABLE files (hash TEXT, path TEXT, at_us INTEGER, content TEXT);
CREATE TABLE releases (at_us INTEGER, service TEXT, hash TEXT);
CREATE TABLE faults (id INTEGER PRIMARY KEY, kind TEXT, component TEXT, hash TEXT, start_us INTEGER, end_us INTEGER,
  why TEXT);
CREATE TABLE harms (fault INTEGER, at_us INTEGER, trace_id TEXT, customer TEXT, area TEXT, symptom TEXT, signal TEXT,
  failing TEXT);
CREATE TABLE tasks (number INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE about (json TEXT);
CREATE INDEX spans_by_time ON spans (end_us);
CREATE INDEX spans_by_trace ON spans (trace_id);
CREATE INDEX spans_by_operation ON spans (service, name, end_us);
CREATE INDEX root_spans ON spans (end_us) WHERE parent_span_id IS NULL;
CREATE INDEX failed_spans ON spans (end_us) WHERE status = 'ERROR';
CREATE INDEX logs_by_time ON logs (at_us);
CREATE INDEX logs_by_trace ON logs (trace_id);
INSERT INTO spans VALUES (1, '80be42dcc81c1e17312a78f65700266f', '31d4e2b83e0f1eaf', '4cd7d5d629a5b53c', 'catalog', 'dcc92aac', 'postgres SELECT', 'CLIENT', 1743465600000952, 1743465600007025, 'OK', NULL, '{"peer.service":"postgres","db.query.text":"SELECT sku, name, price, sale_price, grams FROM products WHERE lower(name) LIKE $1"}');
INSERT INTO logs VALUES (1, 1743458400157131, 'storefront', 'dcc92aac', 'INFO', 'listening on port 7001', NULL);
INSERT INTO metrics VALUES ('duration_ms', 'cart', '/add', 1743465720000000, 1, 1.622, 1.622);
INSERT INTO series VALUES ('duration_ms', 'cart', '/add', 1743465720000000);
INSERT INTO alerts VALUES ('HighErrorRate', 'cart', 1743485760000000, 1743486480000000, '4 of 10 requests failed in 10 minutes');
INSERT INTO commits VALUES ('8c8106515f7b5104a2b2bccc772ba1548037912b', 1743466517019930, 'dev-amber', 'Refactor stock rows', 'diff --git a/services/inventory/app.py b/services/inventory/app.py');
INSERT INTO files VALUES ('dcc92aac6cb6c20c2d942bca559aa41a364b10ca', 'services/cart/app.py', 1743454800041652, '"""Baskets."""');
INSERT INTO releases VALUES (1743467400009457, 'inventory', '8c8106515f7b5104a2b2bccc772ba1548037912b');
INSERT INTO faults VALUES (0, 'release', 'inventory', '8c8106515f7b5104a2b2bccc772ba1548037912b', 1743467400000008, 1743478581000010, 'A release of inventory broke its stock rows with [int(row[0].lstrip("0")) for row in rows]');
INSERT INTO harms VALUES (0, 1743467431567684, '70947e95bae312842228acc995c1283a', 'c1139', 'browsing', 'error', 'invalid literal for int() with base 10: ''''', 'storefront,inventory');
INSERT INTO tasks VALUES (0, '{"ticket":"It is now 2025-04-01 06:44 UTC. Support reports that on 2025-04-01 (UTC):\n\n- Customers had trouble while adding to the basket or removing from it.\n\nNobody noted what went wrong, and it may have shown no error. Find every cause of trouble there in that time. Say when each began and ended, even if that was outside that time.","cut_us":1743489840000000,"window":[1743465600000000,1743489840000000],"complaints":[{"area":"basket"}],"detail":"area","time":"day","hides_releases":false,"has_later_outage":false,"causes":[{"fault":4,"kind":"flood","component":"storefront","hash":null,"start":[1743476201000015,1743476247727354],"end":[1743477039570404,1743477076000000],"why":"203.0.113.151, 203.0.113.250 sent 175 searches a minute, and storefront shed load","signal":"over capacity","affected":["storefront"]},{"fault":5,"kind":"outage","component":"redis","hash":null,"start":[1743485404000013,1743485441997105],"end":[1743486224151402,1743486407000003],"why":"redis was stopped, and refused every connection","signal":"Connection refused","affected":["cart","storefront"]}],"borderline":[]}');
INSERT INTO about VALUES ('{"hash":"d58aefb118f6","seed":0,"split":"train","is_renamed":false,"opens_us":1743465600000000,"closes_us":1743494400000000}');

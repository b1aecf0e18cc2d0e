CREATE SCHEMA IF NOT EXISTS {{schema}};
CREATE TABLE {{schema}}.products (name text PRIMARY KEY, cents int NOT NULL);
CREATE TABLE {{schema}}.orders (customer text NOT NULL, product text NOT NULL, cents int NOT NULL);
CREATE TABLE {{schema}}.migrations (number int PRIMARY KEY);
INSERT INTO {{schema}}.products VALUES {{products}};
INSERT INTO {{schema}}.orders VALUES {{orders}};
INSERT INTO {{schema}}.migrations SELECT generate_series(1, {{number}});
GRANT USAGE ON SCHEMA {{schema}} TO {{user}};
GRANT SELECT, INSERT ON {{schema}}.products, {{schema}}.orders TO {{user}};

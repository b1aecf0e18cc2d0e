CREATE ROLE {{user}} LOGIN;
CREATE TABLE brands (id int PRIMARY KEY, code text NOT NULL UNIQUE);
CREATE TABLE shelves (id int PRIMARY KEY, aisle text NOT NULL, items int NOT NULL DEFAULT 0);
CREATE TABLE products (
  id serial PRIMARY KEY,
  name text NOT NULL,
  brand int NOT NULL REFERENCES brands,
  shelf int NOT NULL,
  cents int NOT NULL
);
CREATE TABLE payouts (reference text, cents int);
GRANT SELECT, INSERT, UPDATE ON brands, shelves, products TO {{user}};
GRANT USAGE ON products_id_seq TO {{user}};

-- Inserts, indexes, joins, groups and windows. The caller sets the parameter @percent.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER, note TEXT);

WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
INSERT INTO customers SELECT i, printf('customer %05d', i * 7919 % 10007), i % 17 FROM n;

WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120 * @percent)
INSERT INTO orders
SELECT i, i * 48271 % 1000 + 1, i * 16807 % 9973, printf('%x-%d', i * 40503, i % 97) FROM n;

CREATE INDEX orders_by_customer ON orders (customer, cents);
UPDATE orders SET cents = cents * 9 / 10 WHERE note LIKE '%a%-1_';
DELETE FROM orders WHERE cents % 23 = 0;

SELECT region, count(*), sum(cents), max(name)
FROM orders JOIN customers ON customers.id = customer GROUP BY region ORDER BY 3 DESC LIMIT 3;

SELECT sum(place * cents % 1009)
FROM (SELECT cents, rank() OVER (PARTITION BY customer ORDER BY cents) AS place FROM orders);

SELECT count(DISTINCT substr(note, 1, 4)) FROM orders;

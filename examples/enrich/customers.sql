CREATE TABLE customers (id INTEGER PRIMARY KEY, phone TEXT UNIQUE, name TEXT, rate NUMERIC(6, 3));
CREATE TABLE charges (call_id INTEGER PRIMARY KEY, customer_id INTEGER, amount NUMERIC(10, 2));

INSERT INTO customers VALUES
  (1, '555-0101', 'Niamh O''Brien', 0.125),
  (2, '555-0102', 'Café Olé', 0.09),
  (3, '555-0103', 'Harbour Freight', 0.2);

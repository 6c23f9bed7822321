CREATE TABLE sales (receipt integer PRIMARY KEY, item text NOT NULL, amount numeric(10, 2) NOT NULL);

# For each job: the query, whose rows are printed as JSON lines unless `options` says otherwise.
read: &read
  options: FORMAT csv, HEADER false, QUOTE '', ESCAPE ''
  query: |
    SELECT CASE a
      WHEN 'D' THEN to_json({'Detail': {'BT_IN': {
        'RECORD_TYPE': a, 'DATE': strftime(strptime(b, '%d-%b-%Y'), '%Y-%m-%dT%H:%M:%SZ'), 'DESCRIPTION': c,
        'DEPOSITS': d, 'WITHDRAWALS': e, 'BALANCE': f}}})
      WHEN 'H' THEN to_json({'Header': {'BT_IN': {'RECORD_TYPE': a, 'FILENAME': b}}})
      ELSE to_json({'Trailer': {'BT_IN': {'RECORD_TYPE': a, 'RECORD_COUNT': b::BIGINT}}}) END
    FROM read_csv($input, delim = ';', quote = '"', escape = '"', header = false, auto_detect = false,
      null_padding = true, parallel = false,
      columns = {a: 'TEXT', b: 'TEXT', c: 'TEXT', d: 'DOUBLE', e: 'DOUBLE', f: 'DOUBLE'})
read-quoted: *read
read-nested:
  options: FORMAT csv, HEADER false, QUOTE '', ESCAPE ''
  query: |
    SELECT CASE l[1:2]
      WHEN '20' THEN to_json({'Payment': {'PAY': {
        'KIND': '20', 'ACCOUNT': rtrim(l[3:12]), 'AMOUNT': l[13:24]::BIGINT / 100, 'PAYEE': rtrim(l[25:48]),
        'REFERENCE': rtrim(l[49:64]), 'END': chr(10)}}})
      WHEN '10' THEN to_json({'Opening': {'PAY': {
        'KIND': '10', 'BATCH': l[3:8]::BIGINT, 'DUE': strptime(l[9:16], '%Y%m%d')::DATE, 'CURRENCY': l[17:19],
        'PAYER': rtrim(l[20:64]), 'END': chr(10)}}})
      ELSE to_json({'Closing': {'PAY': {
        'KIND': '90', 'PAYMENTS': l[3:8]::BIGINT, 'TOTAL': l[9:20]::BIGINT / 100, 'REMARK': rtrim(l[21:64]),
        'END': chr(10)}}}) END
    FROM read_csv($input, delim = '|', header = false, auto_detect = false, columns = {l: 'TEXT'})
csv-map:
  query: |
    SELECT id, day, upper(customer) AS customer, round(price * qty, 2) AS total
    FROM read_csv($input) WHERE status <> 'void'
json-map:
  query: |
    SELECT id, day, upper(customer) AS customer, round(price * qty, 2) AS total
    FROM read_json($input) WHERE status <> 'void'
json-to-csv:
  options: FORMAT csv
  query: SELECT * FROM read_json($input)
enrich:
  query: |
    SELECT {'CSV': o, 'OWNER': c} AS Row
    FROM read_csv($input, all_varchar = true) o JOIN read_csv('customers.csv', all_varchar = true) c
    ON o.account = c.account ORDER BY o.id::BIGINT

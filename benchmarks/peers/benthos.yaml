# For each job: how Benthos cuts the input into messages, and the Bloblang that makes a line of each.
# Its CSV scanner refuses rows of different lengths, so a statement's lines are split by hand.
read:
  scanner: {lines: {}}
  mapping: |
    let f = content().string().split(";")
    root = match {
      $f.0 == "D" => {"Detail": {"BT_IN": {
        "RECORD_TYPE": "D", "DATE": $f.1.ts_parse("02-Jan-2006"), "DESCRIPTION": $f.2,
        "DEPOSITS": $f.3.number(), "WITHDRAWALS": $f.4.number(), "BALANCE": $f.5.number()}}}
      $f.0 == "H" => {"Header": {"BT_IN": {"RECORD_TYPE": "H", "FILENAME": $f.1}}}
      _ => {"Trailer": {"BT_IN": {"RECORD_TYPE": "T", "RECORD_COUNT": $f.1.int64()}}}
    }
read-quoted:
  scanner: {lines: {}}
  mapping: |
    let parts = content().string().split("\"")
    let f = ($parts.0 + $parts.2.or("")).split(";")
    root = match {
      $f.0 == "D" => {"Detail": {"BT_IN": {
        "RECORD_TYPE": "D", "DATE": $f.1.ts_parse("02-Jan-2006"), "DESCRIPTION": $parts.1,
        "DEPOSITS": $f.3.number(), "WITHDRAWALS": $f.4.number(), "BALANCE": $f.5.number()}}}
      $f.0 == "H" => {"Header": {"BT_IN": {"RECORD_TYPE": "H", "FILENAME": $f.1}}}
      _ => {"Trailer": {"BT_IN": {"RECORD_TYPE": "T", "RECORD_COUNT": $f.1.int64()}}}
    }
read-nested:
  scanner: {lines: {}}
  mapping: |
    let line = content().string()
    let kind = $line.slice(0, 2)
    root = match {
      $kind == "20" => {"Payment": {"PAY": {
        "KIND": $kind, "ACCOUNT": $line.slice(2, 12).trim(), "AMOUNT": $line.slice(12, 24).number() / 100,
        "PAYEE": $line.slice(24, 48).trim(), "REFERENCE": $line.slice(48, 64).trim(), "END": "\n"}}}
      $kind == "10" => {"Opening": {"PAY": {
        "KIND": $kind, "BATCH": $line.slice(2, 8).number(),
        "DUE": $line.slice(8, 12) + "-" + $line.slice(12, 14) + "-" + $line.slice(14, 16),
        "CURRENCY": $line.slice(16, 19), "PAYER": $line.slice(19, 64).trim(), "END": "\n"}}}
      _ => {"Closing": {"PAY": {
        "KIND": $kind, "PAYMENTS": $line.slice(2, 8).number(), "TOTAL": $line.slice(8, 20).number() / 100,
        "REMARK": $line.slice(20, 64).trim(), "END": "\n"}}}
    }
csv-map:
  scanner: {csv: {}}
  mapping: |
    root = if this.status == "void" { deleted() } else { {
      "id": this.id.int64(), "day": this.day, "customer": this.customer.uppercase(),
      "total": (this.price.number() * this.qty.number() * 100).round() / 100} }
json-map:
  scanner: {lines: {}}
  mapping: |
    root = if this.status == "void" { deleted() } else { {
      "id": this.id, "day": this.day, "customer": this.customer.uppercase(),
      "total": (this.price * this.qty * 100).round() / 100} }
json-to-csv:
  scanner: {lines: {}}
  mapping: |
    root = (if this.id == 1 { "id,day,account,customer,status,qty,price\n" } else { "" }) +
      "%v,%v,%v,\"%v\",%v,%v,%v".format(
        this.id, this.day, this.account, this.customer.replace_all("\"", "\"\""), this.status, this.qty, this.price)

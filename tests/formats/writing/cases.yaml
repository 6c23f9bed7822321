# A case is `values` for one `part`, written as `texts`; or `records` for a grammar as in ../cases, written
# as `output`. Either may give `error` instead. Characters up to \xFF stand for bytes if `binary` is set.

a decimal keeps its digits:
  part: "${any} { value.type = Text.Decimal }"
  values: ["7.50", "0.1234567890123456789012345678901", "1E+3", "-0.0", "null"]
  texts: ["7.50", "0.1234567890123456789012345678901", "1E+3", "-0.0", ""]
fractional digits round only when the grammar asks:
  part: "${any} { value { type = Text.Decimal, min-fractional-digits = 1, max-fractional-digits = 2 } }"
  values: ["7", "7.125", "7.135", "1e2", "0.999"]
  texts: ["7.0", "7.12", "7.14", "100.0", "1.00"]
grouping and another decimal separator:
  part: >-
    ${any} { value { type = Text.Decimal, decimal-separator = ":", grouping-separator = ".", use-grouping = true } }
  values: ["-1234567.8901", "999", "1000"]
  texts: ["-1.234.567:8901", "999", "1.000"]
an implied point, with the sign before the zeros:
  part: >-
    { type = Fixed, length = 6, justification = right, pad-char = "0", value { type = Text.Decimal, fixed-precision = 2 } }
  values: ["12.5", "-0.05", "3", "1.2500", "null"]
  texts: ["001250", "-00005", "000300", "000125", "      "]
fixed-precision does not round:
  part: "{ type = Fixed, length = 6, value { type = Text.Decimal, fixed-precision = 2 } }"
  values: ["1.255"]
  error: "record 1, field Row.v: expected at most 2 digits after the point, found 1.255"
a double:
  part: "${any} { value.type = Text.Double }"
  values: ["0.1", "1e+22", "3"]
  texts: ["0.1", "1e+22", "3"]
a hexadecimal integer:
  part: "${any} { value { type = Text.Long, base = 16 } }"
  values: ["255", "-16", "2.0"]
  texts: [FF, "-10", "2"]
an integer out of range:
  part: "${integer}"
  values: ["1", "2147483648"]
  error: "record 2, field Row.v: expected an integer from -2147483648 to 2147483647, found 2147483648"
a fraction in an integer:
  part: "${integer}"
  values: ["1.5"]
  error: "record 1, field Row.v: expected an integer, found 1.5"
a huge exponent:
  part: "${integer}"
  values: ["1e999999999"]
  error: "record 1, field Row.v: expected a number of at most 1000 digits, found 1e999999999"
text for a number:
  part: "${integer}"
  values: ['"1"']
  error: 'record 1, field Row.v: expected a number, found "1"'
a number for text:
  part: "${text}"
  values: ["1"]
  error: "record 1, field Row.v: expected text, found 1"

date letters:
  part: >-
    ${any} { value { type = Text.DateTime, format = "EEE d MMMM uu 'at' hh:mm:ss.SSS a XXX" } }
  values: ['"2024-02-29T00:05:09.25+05:30"', '"2031-12-01T12:00:00Z"']
  texts: ["Thu 29 February 24 at 12:05:09.250 AM +05:30", "Mon 1 December 31 at 12:00:00.000 PM Z"]
a pattern with no offset is written in UTC:
  part: "${any} { value.type = Text.DateTime }"
  values: ['"2024-01-01T01:00:00+02:00"', '"2024-01-01"']
  texts: ["20231231230000", "20240101000000"]
braces in a date pattern are text:
  part: "${any} { value { type = Text.DateTime, format = \"ss.mm.HH '{0}' uuuuMMddX\" } }"
  values: ['"2024-01-02T03:04:05Z"', '"2024-01-02T03:04:05-08:00"']
  texts: ["05.04.03 {0} 20240102Z", "05.04.03 {0} 20240102-08"]
padded fields, the era and a named offset:
  part: '${any} { value { type = Text.DateTime, format = "MMM ppd uuuu G ppH:mm OOOO" } }'
  values: ['"2024-01-02T03:04:00Z"', '"2024-01-12T13:04:00-08:00"']
  texts: ["Jan  2 2024 AD  3:04 GMT", "Jan 12 2024 AD 13:04 GMT-08:00"]
a time of day is not dropped:
  part: "${any} { value { type = Text.DateTime, format = uuuuDDD } }"
  values: ['"2024-02-01T10:00:00Z"']
  error: 'record 1, field Row.v: "2024-02-01T10:00:00Z" would read back as "2024-02-01T00:00:00Z"'
a century is not dropped:
  part: "${any} { value { type = Text.Date, format = uuMMdd } }"
  values: ['"1950-02-01"']
  error: 'record 1, field Row.v: expected a year from 1969 to 2068, found "1950-02-01". Write four digits of the year, or set base-year.'
an impossible date:
  part: "${any} { value.type = Text.Date }"
  values: ['"2023-02-29"']
  error: 'record 1, field Row.v: expected a date that exists, found "2023-02-29"'

padding:
  part: '{ type = Fixed, length = 4, justification = right, pad-char = "*", strip-chars = "*", value.type = Text.String }'
  values: ['"é"', '"abcd"', '""']
  texts: ["***é", abcd, "****"]
too long for a fixed field:
  part: "{ type = Fixed, length = 3, value.type = Text.String }"
  values: ['"a"', '"abcd"']
  error: 'record 2, field Row.v: "abcd" takes 4 characters, and the field holds 3'
a space that reading would strip:
  part: "{ type = Fixed, length = 3, value.type = Text.String }"
  values: ['"a "']
  error: 'record 1, field Row.v: "a " would read back as "a"'
min-length pads:
  part: '${integer} { min-length = 3, max-length = 4, pad-char = "0" }'
  values: ["7", "1234"]
  texts: ["007", "1234"]
max-length refuses:
  part: "${text} { max-length = 2 }"
  values: ['"abc"']
  error: 'record 1, field Row.v: "abc" takes 3 characters, and the field holds 2'
a separator that nothing protects:
  part: "${text}"
  values: ['"a"', '"a,b"']
  error: >-
    record 2, field Row.v: "a,b" is written with ",", which would end the field.
    The grammar gives it no quote-char or escape-char.
text cannot forge a record:
  part: "${text}"
  values: ['"a\nb"']
  error: >-
    record 1, field Row.v: "a\nb" is written with "\n", which would end the field.
    The grammar gives it no quote-char or escape-char.
text that the pattern does not match:
  part: '{ type = RegExpr, regular-expression = "[A-Z]{3}", value.type = Text.String }'
  values: ['"EUR"', '"eur"']
  error: 'record 2, field Row.v: expected text matching "[A-Z]{3}", found "eur"'
quotes only where they are needed:
  part: '${text} { strip-chars = " ", value.quote-char = "''" }'
  values: ['"a"', '"a,b"', '"it''s"', '"a\nb"', '" a"']
  texts: [a, "'a,b'", "'it''s'", "'a\nb'", "' a'"]
escapes:
  part: '${text} { value { escape-char = "~", escape-set = ",~" } }'
  values: ['"a,b~"']
  texts: ["a~,b~~"]
null has its own text:
  part: "${integer} { null-regular-expression = NA, null-output-value = NA }"
  values: ["null", "1"]
  texts: [NA, "1"]
text that would read as null:
  part: "${text} { null-regular-expression = NA }"
  values: ['"NA"']
  error: 'record 1, field Row.v: "NA" would read back as null'
half a surrogate pair:
  part: "${text}"
  values: ['"\ud800"']
  error: 'record 1, field Row.v: "\ud800" does not exist in UTF-8'
a character that the encoding lacks:
  part: "${text} { value.encoding = ISO-8859-1 }"
  values: ['"€"']
  error: 'record 1, field Row.v: "€" does not exist in iso8859-1'

EBCDIC and binary values:
  row: >-
    type = MultiPart, parts = [
    { name = t, type = Fixed, length = 3, value { type = Text.String, encoding = IBM037 } },
    { name = n, type = Fixed, length = 2, value { type = Binary.Long, byte-order = LSBF } },
    { name = s, type = Fixed, length = 8, value.type = Binary.Long },
    { name = h, type = Fixed, length = 2, value.type = Binary.HexString },
    { name = b, type = Fixed, length = 1, value.type = Binary.ByteString } ]
  records: ['{"Row":{"t":"A1","n":258,"s":-2,"h":"0aFF","b":"AA=="}}']
  binary: true
  output: "\xC1\xF1\x40\x02\x01\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFE\x0A\xFF\x00"
a number too large for its bytes:
  row: "type = MultiPart, parts = [{ name = n, type = Fixed, length = 1, value.type = Binary.Long }]"
  records: ['{"Row":{"n":256}}']
  error: "record 1, field Row.n: expected an integer that fits in 1 byte, found 256"
a length and an existence formula:
  row: &sized >-
    type = MultiPart, parts = [
    { name = n, type = Fixed, length = 1, value.type = Text.Integer },
    { name = v, type = Calculated, input-length-formula = "n * 2", input-exists-formula = "n > 0",
    value.type = Text.String } ]
  records: ['{"Row":{"n":2,"v":"abc"}}', '{"Row":{"n":0}}', '{"Row":{"n":0,"v":null}}']
  output: "2abc 00"
a length that is too small:
  row: *sized
  records: ['{"Row":{"n":1,"v":"abc"}}']
  error: 'record 1, field Row.v: "abc" takes 3 characters, and the field holds 2'
a value for a part that does not exist:
  row: *sized
  records: ['{"Row":{"n":0,"v":"abc"}}']
  error: 'record 1, field Row.v: "abc" would read back as null'
a list:
  row: "type = ListTerminal, element = ${integer} { name = v }"
  records: ['{"Row":{"v":[1,2,3]}}', '{"Row":{"v":[4]}}']
  output: "1,2,3\n4\n"

other branches and members are ignored:
  row: "mapping.element = OUT, parts = [${text} { name = v }]"
  records: ['{"Row": {"IN": {"v": "a"}, "OUT": {"w": 1, "v": "b"}}}', "", '{"Row":{"OUT":{"v":"c"}}}']
  output: "b\nc\n"
a missing branch:
  row: "mapping.element = OUT, parts = [${text} { name = v }]"
  records: ['{"Row":{"IN":{"v":"a"}}}']
  error: "record 1: expected Row.OUT or the end of the document, found Row without that branch"
a missing field:
  row: "parts = [${text} { name = v }]"
  records: ['{"Row":{"V":"a"}}']
  error: "record 1, field Row.v: the record lacks this field"
a line that is no record:
  row: "parts = [${text} { name = v }]"
  records: ['{"Row":{"v":"a"}}', "a,b"]
  error: 'record 2: expected a JSON object with one message type, such as {"Detail":{...}}, found "a,b"'
a record that would be an empty line:
  row: 'regular-expression = ".", parts = [${text} { name = v }]'
  records: ['{"Row":{"v":""}}']
  error: 'record 1, field Row.v: expected a record whose start matches ".", found "\n"'
a delimiter follows its pattern:
  row: >-
    separator-regular-expression = ";", terminator = "\\r\\n", parts = [${text} { name = v }, ${text} { name = w }]
  records: ['{"Row":{"v":"a","w":"b"}}']
  output: "a;b\r\n"
a delimiter that reading would not find:
  row: 'separator-regular-expression = "[;|]", parts = [${text} { name = v }, ${text} { name = w }]'
  records: []
  error: "Row cannot be written. Set its separator to a text that its separator-regular-expression matches."

records in order:
  elements: &ordered |
    { name = File, type = Sequence, references = [
      { name = a, referenced-element = A }
      { name = b, referenced-element = B, min-occurs = 0, max-occurs = 2 }
      { name = c, referenced-element = C } ] }
    ${A}, ${B}, ${C}
  records: [&A '{"A":{"v":"A"}}', &B '{"B":{"v":"B"}}', *B, &C '{"C":{"v":"C"}}']
  output: "A\nB\nB\nC\n"
one too many:
  elements: *ordered
  records: [*A, *B, *B, *B, *C]
  error: "record 4: expected C, found B"
the end comes too soon:
  elements: *ordered
  records: [*A]
  error: "record 2: expected B or C, found the end of the records"
a record after the end:
  elements: *ordered
  records: [*A, *C, *A]
  error: "record 3: expected the end of the document, found A"
a record without its tag:
  elements: *ordered
  records: [*A, '{"B":{"v":"C"}}', *C]
  error: 'record 2, field B.v: expected a record whose start matches "B", found "C\n"'
each record must be a whole document:
  elements: *ordered
  each: true
  records: [*A, *C]
  error: "record 1: this record alone is no whole document; expected B or C after it"
each record as a document:
  elements: |
    { name = File, type = Choice, references = [
      { name = a, referenced-element = A }, { name = b, referenced-element = B } ] }
    ${A}, ${B}
  each: true
  records: [*B, *A, *B]
  output: "B\nA\nB\n"
alternatives with one message type:
  elements: |
    { name = File, type = Sequence, references = [{ name = r, referenced-element = Any, max-occurs = unlimited }] }
    { name = Any, type = Choice, references = [
      { name = a, referenced-element = A }, { name = b, referenced-element = B } ] }
    ${A}, ${B} { mapping.message = A, terminator = "\r\n" }
  records: ['{"A":{"v":"B"}}', *A]
  output: "B\r\nA\n"
a fixed line with no mapping is written where it is required:
  elements: |
    { name = File, type = Sequence, references = [
      { name = h, referenced-element = Head }, { name = a, referenced-element = A } ] }
    ${record} { name = Head, regular-expression = "BEGIN" }, ${A}
  records: [*A]
  output: "BEGIN\nA\n"
a required line that no record fills:
  elements: |
    { name = File, type = Sequence, references = [
      { name = h, referenced-element = Head }, { name = a, referenced-element = A } ] }
    ${record} { name = Head, regular-expression = H, parts = [${text} { name = v }] }, ${A}
  records: [*A]
  error: >-
    Head cannot be written. It must occur, but no record holds its part v.
    Give it a mapping, or give the part a null-output-value.
recursion, and messages inside a message:
  elements: &tree |
    { name = File, type = Sequence, references = [{ name = n, referenced-element = Node, mapping.message = Tree }] }
    ${record} { name = Node, regular-expression = N, parts = [${text} { name = v }], references = [
      { name = kids, referenced-element = Node, min-occurs = 0, max-occurs = 2 }
      { name = end, referenced-element = C } ] }
    ${C}
  records: ['{"Tree":{"v":"N1","kids":[{"v":"N2","kids":[]},{"v":"N3"}]}}', *C, *C, *C]
  output: "N1\nN2\nC\nN3\nC\nC\n"
too many members:
  elements: *tree
  records: ['{"Tree":{"v":"N1","kids":[{},{},{}]}}']
  error: "record 1, field kids: expected at most 2, found 3"
a record in the wrong lexer state:
  elements: |
    { name = File, type = Sequence, references = [
      { name = a, referenced-element = A, min-occurs = 0, max-occurs = unlimited }
      { name = c, referenced-element = C, min-occurs = 0 }
      { name = b, referenced-element = B } ] }
    ${A}, ${C} { action = "pushState(IN)" }, ${B} { states = [IN] }
  records: [*A, *A, *B]
  error: |-
    record 3: the output would not read back, at line 3, column 1: expected A (starting with "A") or C (starting with "C") or B (which is not recognised in the state INITIAL), found "B"
      B
      ^

null text that the null pattern does not match:
  part: "${text} { null-regular-expression = NULL, null-output-value = none }"
  values: ["null"]
  error: 'record 1, field Row.v: null would read back as "none"'
a lone empty field is quoted, since a blank line is no record:
  row: >-
    regular-expression = ".", parts = [${text} { name = v, value.quote-char = "'" }]
  records: ['{"Row":{"v":"a"}}', '{"Row":{"v":""}}', '{"Row":{"v":null}}']
  output: "a\n''\n''\n"
a list of one empty text is not the empty list:
  row: >-
    type = ListTerminal, element = ${text} { name = v, value.quote-char = "'" }
  records: ['{"Row":{"v":[""]}}', '{"Row":{"v":["",""]}}']
  output: "''\n,\n"
EBCDIC text that holds the separator:
  row: >-
    separator-regular-expression = "\\x6B", terminator-regular-expression = "\\x25", parts = [
    { name = a, type = RegExpr, regular-expression = "[^\\x25]*",
    value { type = Text.String, encoding = IBM037, quote-char = "'" } },
    { name = b, type = RegExpr, regular-expression = "[^\\x25]*",
    value { type = Text.String, encoding = IBM037, escape-char = "/" } } ]
  records: ['{"Row":{"a":"A,B","b":"A\nB"}}', '{"Row":{"a":"k","b":"k"}}']
  binary: yes
  output: "\x7D\xC1\x6B\xC2\x7D\x6B\xC1\x61\x25\xC2\x25\x92\x6B\x92\x25"
a null binary value:
  row: "type = MultiPart, parts = [{ name = v, type = Fixed, length = 2, value.type = Binary.Long }]"
  records: ['{"Row":{"v":null}}']
  error: >-
    record 1, field Row.v: null cannot be written, since any bytes in this binary field are a value.
    Give it a value, or give the part a null-output-value.
null text that is padded with zeros:
  part: '${fixed} { length = 4, justification = right, pad-char = "0", strip-chars = "0" }'
  values: ["null", '"A7"']
  texts: ["0000", "00A7"]
null text where only zeros are stripped:
  part: '${fixed} { length = 4, strip-chars = "0" }'
  values: ["null", '"AB12"']
  texts: ["0000", "AB12"]
a CRLF is not blamed for another field's fault:
  row: 'type = MultiPart, parts = [${fixed} { name = v, length = 2 }, ${eol}]'
  records: ['{"Row":{"v":"ab","eol":"\r\n"}}', '{"Row":{"v":"a ","eol":"\r\n"}}']
  error: 'record 2, field Row.v: "a " would read back as "a"'
alternatives with one message type take a CRLF:
  elements: |
    { name = File, type = Sequence, references = [${many} { name = r, referenced-element = Any }] }
    { name = Any, type = Choice, references = [
      { name = a, referenced-element = A }, { name = b, referenced-element = B } ] }
    ${adjacent} { name = A, regular-expression = A, mapping.message = M, parts = [${fixed} { name = v }, ${eol}] }
    ${B} { regular-expression = "B\n", mapping.message = M, terminator = "\r\n" }
  records: ['{"M":{"v":"A","eol":"\r\n"}}', '{"M":{"v":"B"}}']
  output: "A\r\nB\r\n"
a separator that the next field would lengthen:
  row: >-
    separator-regular-expression = " +", separator = " ", parts = [${text} { name = v }, ${text} { name = w }]
  records: ['{"Row":{"v":"a","w":"b"}}', '{"Row":{"v":"a","w":" b"}}']
  error: 'record 2, field Row.w: " b" would read back as "b"'
timestamps keep their fraction and offset:
  part: '${any} { value { type = Text.DateTime, format = "uuuuMMdd HHmmss.SSSXXX" } }'
  values: ['"2024-01-02T03:04:05.5Z"', '"2024-01-02T23:59:59.125-08:00"', '"2024-01-02T03:04:05+00:00"']
  texts: ["20240102 030405.500Z", "20240102 235959.125-08:00", "20240102 030405.000Z"]
a fraction of a second is not dropped:
  part: '${any} { value { type = Text.DateTime, format = "uuuuMMddHHmmss.S" } }'
  values: ['"2024-01-02T03:04:05.25Z"']
  error: 'record 1, field Row.v: "2024-01-02T03:04:05.25Z" would read back as "2024-01-02T03:04:05.2Z"'
a whole number can keep its decimal separator:
  part: '${any} { value { type = Text.Decimal, decimal-separator = ":", always-write-decimal-separator = true } }'
  values: ["48", "48.5", "1E+2"]
  texts: ["48:", "48:5", "100:"]
a trailing sign:
  part: >-
    { type = Fixed, length = 5, pad-char = "0",
    value { type = Text.Decimal, fixed-precision = 1, sign = trailing, positive-sign = "+" } }
  values: ["-1.5", "20"]
  texts: ["0015-", "0200+"]
a zoned decimal:
  part: "{ type = Fixed, length = 4, value { type = Text.Zoned, fixed-precision = 2 } }"
  values: ["-1.5", "0.03", "99", "null"]
  texts: ["015}", "000C", "990{", "    "]
a zoned decimal of an ASCII compiler:
  part: "{ type = Fixed, length = 2, value { type = Text.Zoned, overpunch = ASCII } }"
  values: ["-13", "13"]
  texts: ["1s", "13"]
a packed decimal:
  binary: true
  part: "{ type = Fixed, length = 2, value { type = Binary.Packed, fixed-precision = 1 } }"
  values: ["-12.3", "4", "null"]
  texts: ["\x12\x3d", "\x04\x0c", "\x40\x40"]
a packed decimal is not cut:
  part: "{ type = Fixed, length = 2, value { type = Binary.Packed, fixed-precision = 1 } }"
  values: ["100"]
  error: "record 1, field Row.v: expected a number of at most 3 digits, its fraction included, found 100"
a time is written on the clocks of its zone:
  part: "${any} { value { type = Text.DateTime, zone = America/New_York } }"
  values: ['"2024-07-01T02:00:00Z"', '"2024-01-01T10:00:00-05:00"', '"2024-03-10T03:00:00-04:00"']
  texts: ["20240630220000", "20240101100000", "20240310030000"]
the second of two equal local times cannot be written:
  part: "${any} { value { type = Text.DateTime, zone = America/New_York } }"
  values: ['"2024-11-03T01:30:00-05:00"']
  error: 'record 1, field Row.v: "2024-11-03T01:30:00-05:00" would read back as "2024-11-03T01:30:00-04:00"'
a time of day:
  part: '${any} { value { type = Text.Time, format = "HH.mm" } }'
  values: ['"08:15:00"', '"23:59"', "null"]
  texts: ["08.15", "23.59", ""]
optional parts are left out from the end:
  row: "parts = [${text} {name = a}, ${integer} {name = n, optional = true}, ${text} {name = l, optional = true, item-separator = \"|\"}]"
  records: ['{"Row":{"a":"x"}}', '{"Row":{"a":"x","n":1,"l":[]}}', '{"Row":{"a":"x","n":null,"l":["p","q"]}}']
  output: "x\nx,1\nx,,p|q\n"
null is no list, even if an item can be null:
  part: '${text} { item-separator = "|", null-output-value = NA }'
  values: ["null"]
  error: "record 1, field Row.v: expected a list, found null"
nor is a whole record's list optional because an item can be null:
  row: "type = ListTerminal, element = ${text} {name = v, null-output-value = NA}"
  records: ['{"Row":{}}']
  error: "record 1, field Row.v: expected a list, found null"
a field before the last cannot hold the terminator:
  row: 'terminator-regular-expression = "~", parts = [${text} {name = a}, ${text} {name = b}]'
  records: ['{"Row":{"a":"x~y","b":"z"}}']
  error: >-
    record 1, field Row.a: "x~y" is written with "~", which would end the field. The grammar gives it no
    quote-char or escape-char.
nor can the last, where the separator is the same text:
  row: |
    separator-regular-expression = "~", terminator-regular-expression = "~"
    parts = [${text} {name = a}, ${text} {name = b, regular-expression = ".*?"}]
  records: ['{"Row":{"a":"x","b":"y~z"}}']
  error: >-
    record 1, field Row.b: "y~z" is written with "~", which would end the field. The grammar gives it no
    quote-char or escape-char.
an item cannot hold its separator:
  part: '${text} { item-separator = "|" }'
  values: ['["a|b"]']
  error: >-
    record 1, field Row.v: "a|b" is written with "|", which would end the field. The grammar gives it no
    quote-char or escape-char.
what a pattern stops at is escaped:
  part: '${text} { regular-expression = "[^,+]*", value.escape-char = "?" }'
  values: ['"a+b"']
  texts: ["a?+b"]
what the escape-set lacks is named:
  part: '${text} { regular-expression = "[^,+]*", value { escape-char = "?", escape-set = "," } }'
  values: ['"a+b"']
  error: 'record 1, field Row.v: "a+b" holds "+". Add that to the escape-set.'

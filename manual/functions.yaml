# Each function has its meaning, and then "example => result as JSON". A test evaluates every example.
Conditions:
  if(condition, a, b):
    - "`a` if the condition is true, or else `b`. The other one is not computed."
    - if(2 > 1, "yes", "no") => "yes"
  coalesce(a, b, …):
    - The first value that is not null, and not an empty cell.
    - coalesce(regexExtract("abc", "[0-9]"), "none") => "none"
  msgExists(name):
    - Whether the field has a value.
    - msgExists(record.price) => true
Numbers:
  min(a, b): [The smaller of two values., "min(3, 7) => 3"]
  max(a, b): [The larger of two values., 'max("a", "b") => "b"']
  abs(x): [The number without its sign., abs(-4.5) => 4.5]
  round(x, places):
    - The number with 0 to 100 decimal places. Halves go away from zero.
    - round(2.345, 2) => 2.35
  bitIsSet(n, bit):
    - Whether the bit is 1. Bit 0 is the lowest, and 63 the highest.
    - bitIsSet(5, 2) => true
Text:
  strLength(s): ["The number of characters, or of bytes in a byte string.", strLength("café") => 4]
  strConcat(a, b): ["Both texts joined, like `a + b`.", 'strConcat("ab", "c") => "abc"']
  strToLower(s): [The text in lower case., strToLower("Ada") => "ada"]
  strToUpper(s): [The text in upper case., strToUpper("Ada") => "ADA"]
  strTrimString(s):
    - The text without spaces and control characters at either end.
    - strTrimString(" a b ") => "a b"
  strReplace(s, old, new): [The text with every `old` replaced., 'strReplace("a-b-c", "-", "/") => "a/b/c"']
  strSubstring(s, start, length):
    - A part of the text. The first character is 0. Reaching past the end is an error.
    - strSubstring("invoice", 2, 3) => "voi"
  strStartsWith(s, text): [Whether it starts with `text`., 'strStartsWith("ES91", "ES") => true']
  strEndsWith(s, text): [Whether it ends with `text`., 'strEndsWith("a.csv", ".txt") => false']
  strContains(s, text): [Whether `text` occurs in it., 'strContains("refund 7", "fund") => true']
  strPadLeft(s, length, filler):
    - The text, filled on the left to at least that length. The default filler is a space.
    - strPadLeft("42", 5, "0") => "00042"
  strPadRight(s, length, filler): ["The same, filled on the right.", 'strPadRight("42", 4, ".") => "42.."']
Arrays:
  strSplit(s, separator):
    - An array of the parts. Empty text has no parts.
    - strSplit("a;b", ";") => ["a", "b"]
  strJoin(array, separator): [The items as one text., 'strJoin(strSplit("a;b", ";"), "-") => "a-b"']
  length(array): [The number of items., 'length(strSplit("a;b", ";")) => 2']
Regular expressions:
  regexMatch(s, pattern):
    - Whether the [pattern](#patterns) occurs anywhere. Use `^` and `$` to match all of the text.
    - regexMatch("order 17", "[0-9]+") => true
  regexExtract(s, pattern, group):
    - >-
      A group of the first match, by its number or name. Without `group`, the first group, or the whole match if there
      is no group. Null if nothing matches.
    - regexExtract("order-17", "-(\d+)") => "17"
  regexReplace(s, pattern, new):
    - The text with every match replaced. If you write `new` as a string, `$1` in it is a group and `$$` is `$`.
    - regexReplace("ab12", "([0-9])", "-$1") => "ab-1-2"
Dates and times:
  now():
    - The time in UTC. Each call gives a new value, also on a retry.
    - now() > toDate("2020-01-01") => true
  dtParse(s, pattern, zone):
    - >-
      The time that the text stands for, or null for blank text. Text without an offset is in `zone`, or else in UTC.
      See [patterns](#patterns).
    - dtParse("31/01/2030", "dd/MM/yyyy") => "2030-01-31"
  dtFormat(t, pattern, zone):
    - The time as text, in `zone` or else at its own offset.
    - dtFormat(toDate("2030-01-31"), "yyyy/MM") => "2030/01"
  dtInZone(t, zone):
    - The same instant at the zone's offset. `toDate` then gives the local day.
    - dtInZone(toDateTime("2030-01-31T23:30:00Z"), "Europe/Madrid") => "2030-02-01T00:30:00+01:00"
  dtCreate(year, month, day, hour, minute, second):
    - That time in UTC.
    - dtCreate(2030, 1, 31, 9, 0, 0) => "2030-01-31T09:00:00Z"
  dtAddDays(t, n): ["The time `n` days later.", 'dtAddDays(toDate("2030-01-31"), 1) => "2030-02-01"']
  dtAddHours(t, n): ["The time `n` hours later.", 'dtAddHours(toDate("2030-01-31"), 2) => "2030-01-31T02:00:00Z"']
  dtAddMinutes(t, n): ["The time `n` minutes later.", 'dtAddMinutes(toDate("2030-01-31"), -1) => "2030-01-30T23:59:00Z"']
  dtAddSeconds(t, n): ["The time `n` seconds later.", 'dtAddSeconds(toDate("2030-01-31"), 5) => "2030-01-31T00:00:05Z"']
  dtEpochSecond(t): [The seconds since 1970., dtEpochSecond(toDate("1970-01-02")) => 86400]
Conversions:
  toLong(x): [A whole number. A number's fraction is dropped., toLong(7.9) => 7]
  toDecimal(x): [An exact number., toDecimal("19.90") => 19.90]
  toDouble(x): [A floating-point number., toDouble("0.5") => 0.5]
  toString(x): [The value as text. Bytes are read as UTF-8., toString(12) => "12"]
  toDateTime(s):
    - The time of an ISO 8601 text. It is in UTC unless the text has an offset.
    - toDateTime("2030-01-31T09:00:00") => "2030-01-31T09:00:00Z"
  toDate(x): ["A `Date`: the day without the time.", toDate("2030-01-31T09:00:00Z") => "2030-01-31"]
Hashes and ids:
  uuid(): ["A random UUID. Each call gives a new value, also on a retry.", strLength(uuid()) => 36]
  md5(s):
    - The hash of UTF-8 text or of bytes, in lower-case hexadecimal.
    - strSubstring(md5("abc"), 0, 8) => "90015098"
  sha1(s): [The same with SHA-1., 'strSubstring(sha1("abc"), 0, 8) => "a9993e36"']
  sha256(s): [The same with SHA-256., 'strSubstring(sha256("abc"), 0, 8) => "ba7816bf"']
  sha512(s): [The same with SHA-512., 'strSubstring(sha512("abc"), 0, 8) => "ddaf35a1"']
Bytes:
  bytesToString(b, encoding):
    - The bytes as text. The default encoding is UTF-8.
    - bytesToString(hexToBytes("C1C2"), "cp037") => "AB"
  stringToBytes(s, encoding): [The reverse of `bytesToString`., bytesToHex(stringToBytes("é")) => "C3A9"]
  bytesToHex(b): [The bytes in upper-case hexadecimal., bytesToHex(stringToBytes("Hi")) => "4869"]
  hexToBytes(s): [The reverse of `bytesToHex`., bytesToString(hexToBytes("4869")) => "Hi"]
  bytesToBcd(b): ["The digits, stored two to a byte as in TAP3.", bytesToBcd(hexToBytes("55123F")) => "55123"]
  bcdToBytes(s): [The reverse of `bytesToBcd`., bytesToHex(bcdToBytes("55123")) => "55123F"]
  bytesToTbcd(b):
    - Like `bytesToBcd`, with the halves of each byte swapped, as in 3GPP call records.
    - bytesToTbcd(hexToBytes("5521F3")) => "55123"
  tbcdToBytes(s): [The reverse of `bytesToTbcd`., bytesToHex(tbcdToBytes("55123")) => "5521F3"]

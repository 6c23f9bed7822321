# A value's keys, then each text with its JSON, or with what the error says was expected.

type = Text.Integer:
  "42": 42
  " +007 ": 7
  "-0": 0
  "": null
  " ": null
  "-2147483648": -2147483648
  "2147483648": expected an integer from -2147483648 to 2147483647
  "1.0": expected an integer
  "1_000": expected an integer
  "١٢": expected an integer
type = Text.Long:
  "9223372036854775807": 9223372036854775807
  "9223372036854775808": expected an integer from -9223372036854775808 to 9223372036854775807
type = Text.BigInteger:
  "-123456789012345678901234567890": -123456789012345678901234567890
type = Text.Integer, base = 16:
  "fF": 255
  "10": 16
  "0x10": expected a hexadecimal integer
type = Text.Long, base = "8":
  "17": 15
  "8": expected an octal integer
type = Text.Decimal, min-fractional-digits = 2, use-grouping = "false":
  "0.10": 0.10
  "12345678901234567890.123456789012345678900": 12345678901234567890.123456789012345678900
  "+007.50": 7.50
  "-.5": -0.5
  "5.": 5
  "1.5E+3": 1.5E+3
  "": null
  ".": expected a decimal number
  "NaN": expected a decimal number
  "12x": expected a decimal number
  "1,5": expected a decimal number
type = Text.Decimal, decimal-separator = ",", grouping-separator = ".":
  "1.234.567,80": 1234567.80
  "1.234": 1234
  "1234,5": 1234.5
  "12,34,567": expected a decimal number
  "1.5": expected a decimal number
  "0.500": expected a decimal number
type = Text.Decimal, grouping-separator = ",":
  "12,34,567.00": 1234567.00
  "1,50": expected a decimal number
type = Text.Double:
  "1.50": 1.5
  "3": 3.0
  "1e999": expected a number within the range of a double
  "inf": expected a decimal number
type = Text.String, encoding = utf-8:
  " é ": '" é "'
type = Text.Date:
  "20240229": '"2024-02-29"'
  "": null
  "20230229": expected a date that exists, as "uuuuMMdd"
  "2024-02-29": expected a date as "uuuuMMdd"
type = Text.Date, format = "dd-MMM-uuuu", alternative-formats = ["d MMMM yy", "uuuuDDD"]:
  "20-AUG-2020": '"2020-08-20"'
  "1 september 99": '"2099-09-01"'
  "2020366": '"2020-12-31"'
  "2021366": expected a date that exists, as "dd-MMM-uuuu" or "d MMMM yy" or "uuuuDDD"
type = Text.Date, format = "EEE, dMMuuuu":
  "Thu, 20082020": '"2020-08-20"'
  "sat, 1082020": '"2020-08-01"'
  "Fri, 20082020": expected a date that exists, as "EEE, dMMuuuu"
type = Text.DateTime:
  "20200820235959": '"2020-08-20T23:59:59Z"'
  "20200820240000": expected a date that exists, as "uuuuMMddHHmmss"
  "20200820235960": expected a date that exists, as "uuuuMMddHHmmss"
type = Text.DateTime, format = "uuuu-MM-dd['T'HH:mm[:ss.SSS]][XXX]":
  "2020-08-20": '"2020-08-20T00:00:00Z"'
  "2020-08-20T10:15Z": '"2020-08-20T10:15:00Z"'
  "2020-08-20T10:15:30.120-03:30": '"2020-08-20T10:15:30.120-03:30"'
  "2020-08-20T10:15+19:00": expected a date that exists, as "uuuu-MM-dd['T'HH:mm[:ss.SSS]][XXX]"
type = Text.DateTime, format = "M/d/uuuu h 'o''clock' a Z":
  "8/2/2020 12 o'clock AM +0000": '"2020-08-02T00:00:00Z"'
  "8/2/2020 12 o'clock pm +0200": '"2020-08-02T12:00:00+02:00"'
  "8/2/2020 13 o'clock PM +0200": expected a date that exists, as "M/d/uuuu h 'o''clock' a Z"

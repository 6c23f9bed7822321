# A grammar, and everything that is said about it. `elements` start on line 2, and a `row` on line 5.

every mistake comes at once:
  grammar: |
    format {
      name = Log
      start-element = Fiel
      elements = [
        { name = File, type = Sequence, references = [
          { name = r, referenced-element = Rwo, max-occurs = many }
          { name = s, referenced-element = Row, min-occurs = 2 }
        ] }
        { name = Row, type = Separated, regular-expresion = "R"
          parts = [
            { name = a, type = RegExpr, regular-expression = "[a", value.type = Text.Strng }
            { name = a, type = Fixed, length = 0 }
          ] }
        { name = Row, type = Seperated, parts = 3 }
      ]
    }
  problems:
    - "1:1: error: target-namespace: This key is required."
    - "3:3: error: start-element: No element is called 'Fiel'. Did you mean 'File'?"
    - "6:19: error: referenced-element: No element is called 'Rwo'. Did you mean 'Row'?"
    - "6:45: error: max-occurs: Expected a whole number, 1 or more, or \"unlimited\", found 'many'."
    - "7:45: error: min-occurs: This is more than max-occurs, which is 1."
    - "9:37: error: regular-expresion: Unknown key. Did you mean 'regular-expression'?"
    - "11:37: error: regular-expression: The pattern has a '[' that is never closed."
    - "11:64: error: type: Unknown value 'Text.Strng'. Did you mean 'Text.String'?"
    - "12:11: error: name: The part on line 11 is called 'a' too."
    - "12:11: error: value: This key is required."
    - "12:35: error: length: Expected a whole number, 1 or more, found '0'."
    - "14:7: error: name: The element on line 9 is called 'Row' too."
    - "14:19: error: type: Unknown value 'Seperated'. Did you mean 'Separated'?"

a mistake in a shared object is placed where it is written:
  grammar: |
    cell { type = Fixed, lenght = 2, value.type = Text.String }
    format { name = N, target-namespace = N, start-element = R, elements = [
      { name = R, type = Separated, regular-expression = R, parts = [
        ${cell} { name = a }
        ${cell} { name = b }
      ] }
    ] }
  problems:
    - "1:22: error: lenght: Unknown key. Did you mean 'length'?"

a record that can read nothing:
  row: 'terminator-regular-expression = "", parts = [${text} {name = a}]'
  problems:
    - "4:13: error: name: 'Row' can match no text at all. Give it a terminator."

separators that clash:
  row: 'parts = [${any} {name = a, value {type = Text.Decimal, grouping-separator = "."}}]'
  problems:
    - "5:56: error: grouping-separator: '.' is the decimal-separator too. Set them apart."

warnings:
  elements: |
    {name = File, type = Sequence, references = [{name = m, referenced-element = Maybe, max-occurs = 2}]}
    {name = Maybe, type = Sequence, references = [{name = q, referenced-element = Quiet, min-occurs = 0}]}
    ${A} {name = Quiet, mapping = null}
    ${A} {name = Lost}
  problems:
    - "2:57: warning: referenced-element: 'Maybe' is repeated, but can match nothing."
    - "4:7: warning: name: 'Quiet' has no mapping, so it is checked but gives no record."
    - "5:7: warning: name: 'Lost' cannot be reached from the start-element."

an include:
  grammar: 'include "other.conf"'
  problems: ["1:9: error: 'include' is not supported. A grammar is one file."]

the environment is out of reach:
  grammar: 'format { name = ${PATH} }'
  problems: ["1:17: error: This is not valid HOCON: could not resolve substitution: ${PATH}."]

a single backslash:
  grammar: 'format { name = "\d" }'
  problems:
    - '1:18: error: This is not valid HOCON: unknown escape sequence: \d. In a quoted string, write a backslash twice: "\\d".'

a brace too many:
  grammar: "format { name = N }\n}\nformat.name = M"
  problems: ["2:1: error: This '}' closes nothing."]

no format:
  grammar: ""
  problems: ["1:1: error: There is no 'format' object. A grammar is: format { ... }."]

an empty file:
  file: |
    # nothing
  errors: |
    error: The file is empty.

a list for a file:
  file: |
    - a
  errors: |
    1:1: error: A workflow file: Expected keys with values, like 'name: value'.

no nifi:
  file: |
    name: a
  errors: |
    1:1: error: nifi: A workflow file needs this key: The NiFi to deploy to, and what to deploy.

nothing under nifi:
  file: |
    nifi:
  errors: |
    1:1: error: nifi: A workflow file needs this key: The NiFi to deploy to, and what to deploy.

text under nifi:
  file: |
    nifi: local
  errors: |
    1:7: error: nifi: Expected keys with values, like 'name: value'.

two documents:
  file: |
    name: a
    ---
    name: b
  errors: |
    3:1: error: A second YAML document starts here. A file holds only one.

a tab:
  file: |
    nifi:
    	endpoint: local
  errors: |
    2:1: error: YAML does not allow a tab here. Use spaces.

wrong indentation:
  file: |
    nifi:
      endpoint: local
     user: a
  errors: |
    3:2: error: Not valid YAML: expected <block end>. Check the indentation. Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'.

an open quote:
  file: |
    nifi:
      endpoint: "local
      user: a
  errors: |
    4:1: error: The quote that opens on line 2 is never closed.

a Windows path in double quotes:
  file: |
    nifi:
      ca_file: "C:\Users\ca.pem"
  errors: |
    2:17: error: Between double quotes, a backslash starts an escape. Use single quotes.

an escape out of range:
  file: |
    name: "\UFFFFFFFF"
  errors: |
    error: Not valid YAML: a \U escape or %YAML line is out of range.

a macro in braces:
  source: |
    File: {name: a, input: ${param:root}}
  errors: |
    4:30: error: Not valid YAML: expected ',' or '}'. Inside {…} and […], a value with a macro needs quotes.

a wildcard without quotes:
  file: |
    nifi:
      pattern: *csv
  errors: |
    2:12: error: This alias has no complete anchor above it. Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'.

a tag:
  file: |
    nifi:
      password: !abc
  errors: |
    2:13: error: YAML reads this as a tag. Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'.

an anchor alone:
  file: |
    nifi:
      password: &abc
  errors: |
    2:13: error: YAML reads this as an anchor. Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'.

an alias inside its anchor:
  file: |
    nifi: &a
      Source: *a
  errors: |
    2:11: error: This alias has no complete anchor above it. Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'.

a list merged:
  file: |
    nifi:
      <<: [a]
  errors: |
    2:3: error: '<<' takes keys and values from an alias of a mapping.

a list for a key:
  file: |
    [a]: b
  errors: |
    1:1: error: A key must be text. Put a value in quotes if it starts with one of ! & * @ ` % { [, or holds ': ' or ' #'.

a control character in a key:
  file: |
    "a\e": b
  errors: |
    1:1: error: This key holds a control character.

no space after a colon in braces:
  source: |
    File: {name: a, input:/in}
  errors: |
    4:22: error: YAML reads this as a key without a value. Inside {…}, put a space after each colon, and quotes around a value with a comma.

a no-break space from a web page:
  file: "name:\_bank\n\nnifi:\n"
  errors: |
    1: error: This line has a no-break space. Type an ordinary one.

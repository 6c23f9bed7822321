File source, done is input:
  source: |
    File: {name: a, input: in, done: ./in/}
  errors: |
    4:39: error: done: Files moved here would be taken again. Choose another folder than 'input'.

File source, a folder in the pattern:
  source: |
    File: {name: a, input: in, pattern: a/*.csv}
  errors: |
    4:42: error: pattern: A pattern is matched against the file's name alone, without its folder.

File source, a broken regular expression:
  source: |
    File: {name: a, input: in, pattern: '^(a'}
  errors: |
    4:42: error: pattern: This is read as a regular expression, and is not one: missing ), unterminated subpattern.

File source, odd values:
  source: |
    File: {name: a, input: '', recursive: maybe, order: size, stable_seconds: -1}
  errors: |
    4:29: error: input: This path is empty.
    4:44: error: recursive: Expected true or false, not 'maybe'.
    4:58: error: order: 'size' is not a choice here. Choose from: oldest, newest, name, name_descending.
    4:80: error: stable_seconds: Expected a number from 0 to 1000000, not '-1'.

HTTP source, port and host:
  source: |
    HTTP: {name: a, port: 65536, host: a b}
  errors: |
    4:28: error: port: Expected a whole number from 1 to 65535, not '65536'.
    4:41: error: host: Expected only a host's name or address. The port and the user have their own keys.

HTTP source, a store without its password:
  source: |
    HTTP: {name: a, port: 1, ssl_context: {Keystore_Filename: /k.p12}}
  errors: |
    4:44: error: ssl_context: Keystore_Filename and Keystore_Password go together.

HTTP source, no key store:
  source: |
    HTTP: {name: a, port: 1, ssl_context: {Truststore_Filename: /t.p12, Truststore_Password: x}}
  errors: |
    4:44: error: ssl_context: To serve TLS, this needs Keystore_Filename.

File destination, a name outside the folder:
  destination: |
    File: {name: a, output: out, filename: '../${attr:filename}'}
  errors: |
    4:45: error: filename: Expected the name of a file inside the output folder.

File destination, an absolute name:
  destination: |
    File: {name: a, output: out, filename: /etc/a}
  errors: |
    4:45: error: filename: Expected the name of a file inside the output folder.

HTTP destination, a macro in the host:
  destination: |
    HTTP: {name: a, url: 'https://a${attr:host}/x'}
  errors: |
    4:27: error: url: A per-message macro may stand in the path or query, not in the host.

HTTP destination, two addresses:
  destination: |
    HTTP: {name: a, url: 'https://a/', secret_url: 'https://a/x'}
  errors: |
    4:53: error: secret_url: Give 'url' or 'secret_url', not both.

HTTP destination, ordered with several instances:
  destination: |
    HTTP: {name: a, url: 'https://a/', ordered: true, instances: 2}
  errors: |
    4:50: error: ordered: More than one instance gives up order. Remove 'ordered' or 'instances'.

HTTP destination, a success among the statuses to retry:
  destination: |
    HTTP: {name: a, url: 'https://a/', retry: {statuses: [404, 200]}}
  errors: |
    4:59: error: statuses: Expected a whole number from 300 to 599, not '200'.

File destination, statuses to retry:
  destination: |
    File: {name: a, output: out, retry: {statuses: 404}}
  errors: |
    4:53: error: statuses: File gets no HTTP status codes. Only HTTP, OSCAR and HTTPPoll do.

HTTP destination, a line break in the address:
  destination: |
    HTTP: {name: a, url: "https://a\n/"}
  errors: |
    4:27: error: url: Expected an address that starts with https:// or http://, and then a host.

HTTP destination, headers:
  destination: |
    HTTP: {name: a, url: 'https://a', headers: {a b: x, Content-Length: 1, X-A: é, x-a: y}}
  errors: |
    4:55: error: a b: A header's name has letters, digits and '-', and no space or colon.
    4:74: error: Content-Length: NiFi sets this header itself.
    4:82: error: X-A: An HTTP header can carry printable ASCII only, and this value has something else.
    4:85: error: x-a: This key is on line 4 too.

HTTP destination, a user alone:
  destination: |
    HTTP: {name: a, url: 'https://a', user: ada}
  errors: |
    4:46: error: user: 'user' and 'password' go together.

HTTP destination, two logins:
  destination: |
    HTTP: {name: a, url: 'https://a', user: a, password: b, headers: {authorization: c}}
  errors: |
    4:46: error: user: Give 'user' or an Authorization header, not both.

OSCAR, no login:
  destination: |
    OSCAR: {name: a, endpoint: 'https://o', service: s, user: ada}
  errors: |
    4:13: error: token: OSCAR needs 'token', or 'user' and 'password'.

OSCAR, odd values:
  destination: |
    OSCAR: {name: a, endpoint: 'https://o/#/ui', service: '', token: é, mode: snyc}
  errors: |
    4:33: error: endpoint: Expected OSCAR's own address, with nothing after a '?' or '#'.
    4:60: error: service: This value is empty.
    4:71: error: token: An HTTP header can carry printable ASCII only, and this value has something else.
    4:80: error: mode: 'snyc' is not a choice here. Did you mean 'sync'?

Merge, odd numbers:
  source: |
    HTTP: {name: a, port: 1, alterations: [{action: Merge, maxMessages: 0, windowSeconds: 1.5}]}
  errors: |
    4:74: error: maxMessages: Expected a whole number from 1 to 100000, not '0'.
    4:92: error: windowSeconds: Expected a whole number from 1 to 1000000, not '1.5'.

Decode, an unknown encoding:
  source: |
    HTTP: {name: a, port: 1, alterations: [{action: Decode, Encoding: rot13}]}
  errors: |
    4:72: error: Encoding: 'rot13' is not a choice here. Choose from: base64, base32, hex.

File, written into the folder that it came from:
  file: |
    nifi:
      endpoint: local
      Source:
        File: [{name: a, input: /in, recursive: true}]
      Destination:
        File: [{name: b, output: /in/done}, {name: c, output: /in/out}]
      connection: [{from: a, to: b}, {from: a, to: c}]
  errors: |
    6:48: error: connection: Messages would loop for ever: a -> c -> a.

File, a pattern that an older Python cannot read:
  source: |
    File: {name: a, input: /in, pattern: ^a++}
  errors: |
    4:43: error: pattern: Possessive repeats and atomic groups need a newer Python than a NiFi host may have.

File, written where the source's pattern finds it:
  file: |
    nifi:
      endpoint: local
      Source:
        File: [{name: a, input: /in, pattern: '*.txt'}]
      Destination:
        File: [{name: b, output: /in, filename: '${attr:filename}.json'}, {name: c, output: /in}]
      connection: [{from: a, to: b}, {from: a, to: c}]
  errors: |
    6:78: error: connection: Messages would loop for ever: a -> c -> a.

HTTP, two sources on one port:
  source: |
    HTTP: {name: a, port: 80}, {name: b, port: 80}
  errors: |
    4:49: error: port: Line 4 uses the port 80 too.

HTTP, one port on every address and on one:
  source: |
    HTTP: {name: a, port: 80}, {name: b, port: 80, host: 0.0.0.0}
  errors: |
    4:49: error: port: Line 4 uses the port 80 too.

HTTP, one port on two addresses, and on another name for the first:
  source: |
    HTTP: {name: a, port: 80}, {name: b, port: 80, host: 127.0.0.2}, {name: c, port: 80, host: localhost}
  errors: |
    4:87: error: port: Line 4 uses the port 80 too.

Schedule source, no timing:
  source: |
    Schedule: {name: a, once: false}
  errors: |
    4:16: error: seconds: A Schedule needs exactly one of 'seconds', 'cron' and 'once: true'.

Schedule source, two timings:
  source: |
    Schedule: {name: a, seconds: 5, once: true}
  errors: |
    4:44: error: once: A Schedule needs exactly one of 'seconds', 'cron' and 'once: true'.

Schedule source, odd values:
  source: |
    Schedule: {name: a, seconds: 0, cron: '* *', content: '${attr:b}'}
  errors: |
    4:35: error: seconds: Without a pause, this would flood the flow. Give 0.001 or more.
    4:44: error: cron: A cron schedule has five fields, like '30 2 * * MON-FRI', or Quartz's six.
    4:60: error: content: ${attr:b} needs a message, and this source receives none.

HTTP source, a port in the host:
  source: |
    HTTP: {name: a, port: 1, host: "localhost:1"}
  errors: |
    4:37: error: host: Expected only a host's name or address. The port and the user have their own keys.

HTTP destination, a colon in the user:
  destination: |
    HTTP: {name: a, url: "http://h", user: "a:b", password: c}
  errors: |
    4:45: error: user: A user name cannot have a ':' in an HTTP login.

a pattern that cannot be compiled:
  source: |
    File: {name: a, input: in, pattern: "^a{99999999999}"}
  errors: |
    4:42: error: pattern: This regular expression repeats too often, or nests too deeply.

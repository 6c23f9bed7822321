# `values` are settings by "step/key", with FOLDER for the workflow file's folder.
the flat layout:
  file: |
    nifi:
      endpoint: https://nifi.example.org/nifi/
      user: ada
      password: lovelace
      oscar:
        - name: score
          endpoint: https://oscar.example.org/
          service: score
          user: ada
          password: byron
          components:
            - {name: InvokeOSCAR, seconds: 2, node: ALL}
  values:
    nifi/endpoint: https://nifi.example.org
    score/endpoint: https://oscar.example.org
    score/mode: async
  warnings: ["6:13: warning: name: Nothing is connected to 'score'."]

the nested layout, with fan-in, fan-out and an error link:
  file: |
    nifi:
      endpoint: local
      Source:
        File: [{name: a, input: in}]
        HTTP: [{name: b, port: 8181}]
      Destination:
        File: [{name: c, output: /c}, {name: d, output: /d}, {name: e, output: /e}]
      connection:
        - {from: a, to: c}
        - {from: b, to: c}
        - {from: a, to: d}
        - {from: d, to: e, link: error}
  values: {a/input: FOLDER/in, b/host: 127.0.0.1}
  connections: [a > c, b > c, a > d, d ! e]

both layouts in one file:
  file: |
    nifi:
      endpoint: local
      Source: {HTTP: [{name: a, port: 1}]}
      OSCAR: [{name: b, endpoint: "http://o", service: s, token: a.b.c}]
      Destination:
        OSCAR: [{name: c, endpoint: "http://o", service: s, token: a.b.c}]
      connection: [{from: a, to: b}, {from: a, to: c}]
  connections: [a > b, a > c]

any letter case, dash or underscore, and plurals:
  file: |
    NIFI:
      End-Point: LOCAL
      sources:
        file:
          - Name: a
            INPUT: /in
            stableSeconds: 0.5
            recursive: Yes
            order: Name-Descending
            alterations:
              - {Action: merge, max_messages: 3, window-seconds: "7"}
              - {action: ENCODE, encoding: HEX}
      destinations:
        FILE: [{name: b, output: /out, OnCollision: keep-both}]
      connections: [{From: a, TO: b}]
  values:
    nifi/endpoint: local
    a/stable_seconds: "0.5"
    a/recursive: "True"
    a/order: name_descending
    Merge of a/maxMessages: "3"
    Merge of a/windowSeconds: "7"
    Encode of a/Encoding: hex
    b/on_collision: keep_both

two alterations of one action, and a named one:
  source: |
    HTTP: {name: a, port: 1, alterations: [{action: Encode}, {action: Encode, Encoding: hex},
        {action: Encode, name: last, Encoding: base32}]}
  values: {Encode of a/Encoding: base64, Encode 2 of a/Encoding: hex, last of a/Encoding: base32}
  warnings: &waiting ["4:19: warning: name: 'a' is connected to nothing, so its messages will wait in NiFi."]

anchors, aliases and merge keys:
  file: |
    nifi:
      endpoint: local
      Source: {HTTP: [{name: a, port: 1}]}
      OSCAR:
        - &first {name: b, endpoint: &site "http://o", service: one, token: a.b.c}
        - <<: *first
          name: c
          Service: two
        - {<<: [{mode: sync, service: three}, *first], name: d, endpoint: *site}
      connection: [{from: a, to: b}, {from: a, to: c}, {from: a, to: d}]
  values: {c/endpoint: "http://o", c/service: two, c/token: a.b.c, d/service: three, d/mode: sync}

values as typed:
  file: |
    nifi:
      endpoint: local
      Source: {HTTP: [{name: no, port: 080}]}
      OSCAR:
        - {name: 1.10, endpoint: "http://o", service: 1_000, user: null, password: 0123}
      connection: [{from: no, to: 1.10}]
  values: {no/port: "80", 1.10/service: "1_000", 1.10/user: "null", 1.10/password: "0123"}
  connections: [no > 1.10]

a key without a value has its default:
  file: |
    parameters:
    nifi:
      endpoint: local
      Source:
        HTTP:
        File:
          - name: a
            input: /in
            pattern:
            alterations:
      Destination:
      connection:
  values: {a/pattern: "*"}
  warnings: ["7:15: warning: name: 'a' is connected to nothing, so its messages will wait in NiFi."]

parameters:
  file: &layered |
    parameters: {root: ./data, port: 1, in: "${param:root}/in"}
    environments:
      prod: {root: /srv, port: 2}
    nifi:
      endpoint: local
      Source:
        File: [{name: a, input: "${param:in}"}]
        HTTP: [{name: b, port: "${lay:port}", path: "${param:path:-events}"}]
      Destination: {File: [{name: c, output: /out}]}
      connection: [{from: a, to: c}, {from: b, to: c}]
  values: {a/input: FOLDER/data/in, b/port: "1", b/path: /events}

an environment wins over parameters:
  file: *layered
  environment: prod
  values: {a/input: /srv/in, b/port: "2"}

--set wins over both, and is taken as it is:
  file: *layered
  environment: prod
  set: {port: "3", path: "${env:HOME}"}
  values: {a/input: /srv/in, b/port: "3", b/path: "/${env:HOME}"}

brackets in a script, in SQL and in a mail are no placeholders:
  file: |
    nifi:
      endpoint: local
      Source: {Schedule: [{name: a, once: true}]}
      Destination:
        Command: [{name: b, command: [sh, -c, "(cat | gzip) <in.txt >out.gz"]}]
        SQL: [{name: c, url: "sqlite:///c.db", statement: DELETE FROM t WHERE low<a AND high>a}]
        Email: [{name: d, host: h, from: a@b.c, to: a@b.c, subject: s, body: Run retry <ID> now}]
      connection: [{from: a, to: b}, {from: a, to: c}, {from: a, to: d}]
  values: {d/body: Run retry <ID> now}

a named group is no placeholder:
  source: "File: {name: a, input: /in, pattern: '^(?P<year>\\d+)\\.csv'}"
  values: {a/pattern: '^(?P<year>\d+)\.csv'}
  warnings: *waiting

a bare store name is in the data folder of a NiFi elsewhere:
  file: |
    nifi:
      profile: prod
      Source:
        HTTP: [{name: a, port: 1, ssl_context: {Keystore_Filename: k.p12, Keystore_Password: x}}]
  values: {a/ssl_context/Keystore_Filename: ./data/k.p12}
  warnings: *waiting

a token that OSCAR would not take:
  destination: 'OSCAR: {name: a, endpoint: "http://o", service: s, token: short}'
  warnings:
    - "4:20: warning: name: Nothing is connected to 'a'."
    - "4:64: warning: token: OSCAR takes a service token of 64 characters or an OIDC token, and this is neither."

# Each case is a workflow file with tests. `says` is what `test` must print; without it, all its tests pass.
# The elements come first, to be shared.
shared:
  - &folder {File: [{name: in, input: in}]}
  - &out {File: [{name: out, output: out}]}
  - &direct [{from: in, to: out}]
  - &plain {endpoint: local, Source: *folder, Destination: *out, connection: *direct}
  - &lookup
    endpoint: local
    Source:
      File:
        - name: in
          input: in
          alterations:
            - {action: Parse, format: csv}
            - action: Enrich
              url: ${env:UNSET_URL:-postgresql://reader@127.0.0.1:1/shop}
              password: ${env:UNSET_PASSWORD}
              query: SELECT name, credit FROM customers WHERE id = :id
              parameters: {id: toLong(message.Row.CSV.id)}
              into: CUSTOMER
    Destination:
      SQL:
        - name: out
          url: ${env:UNSET_URL}
          table: orders
          columns: {who: message.Row.CUSTOMER.name, credit: message.Row.CUSTOMER.credit}
    connection: *direct

cases:
  stock steps:
    nifi:
      endpoint: ${env:UNSET_NIFI}
      token: ${file:absent}
      certificate: absent.pem
      Source:
        HTTP:
          - {name: lines, port: "${env:UNSET_PORT}", alterations: [{action: Split, size: 2}]}
          - {name: parts, port: 2, alterations: [{action: Merge, maxMessages: 2}]}
          - {name: coded, port: 3, alterations: [{action: Decode}, {action: Encode, Encoding: hex}]}
          - {name: rows, port: 4, alterations: [{action: Parse, format: csv}, {action: Merge}]}
      Destination:
        Kafka: [{name: out, bootstrap_servers: "${env:UNSET_BROKERS}", topic: t, security_protocol: PLAINTEXT}]
      connection: [{from: lines, to: out}, {from: parts, to: out}, {from: coded, to: out}, {from: rows, to: out}]
    tests:
      - name: split
        input: [{element: lines, text: "a\r\nb\rc\n\nd"}, {element: lines, text: ""}]
        expect: {out: ["a\r\nb\r", "c\n\n", d]}
      - name: merge
        input:
          - {element: parts, text: "${env:TEXT}", attributes: {site: x}}
          - {element: parts, text: <b>, attributes: {site: x}}
          - {element: parts, hex: 00 ff}
        expect: {out: [{text: "${env:TEXT}\n<b>", attributes: {site: x}}, {hex: 00ff}]}
      - name: what is merged has a name
        input:
          - {element: parts, text: a, attributes: {filename: a}}
          - {element: parts, text: b, attributes: {filename: b}}
        expect: {out: {text: "a\nb", attributes: {filename: input}}}
      - name: recode
        input: [{element: coded, text: "-_\r\n8=\n"}, {element: coded, text: QQ==QQ==}]
        expect: {out: FBFF}
        fails: {coded: not valid base64}
      - name: records go singly
        input: [{element: rows, text: "n\n1\n"}, {element: rows, text: "n\n2\n"}]
        expect: {out: ['{"Row":{"CSV":{"n":"1"}}}', '{"Row":{"CSV":{"n":"2"}}}']}

  routes, chains and error links:
    nifi:
      endpoint: local
      Source: {File: [{name: in, input: in, alterations: [{action: Filter, where: event.n != 0}]}]}
      Destination:
        File: [{name: big, output: a}, {name: next, output: b}, {name: odd, output: c}, {name: page, output: d}]
      connection:
        - {from: in, to: big, when: event.n > 9}
        - {from: in, to: odd, link: error}
        - {from: big, to: next, when: attr.exit_code == "0"}
        - {from: big, to: page, link: error, when: attr.exit_code == "3"}
    tests:
      - name: all ways
        input: ['{"n": 10}', '{"n":0}', '{"n":1}', not JSON]
        outcomes: {big: {attributes: {exit_code: 0}}}
        expect:
          big: '{"n": 10}'
          next: '{"n": 10}'
          odd: [not JSON, {text: '{"n":1}', attributes: {failed_element: in}}]
          page: []
      - name: a destination fails
        input: '{"n":10}'
        outcomes: {big: {fails: disk full, attributes: {exit_code: 3}}}
        expect: {big: '{"n":10}', page: {text: '{"n":10}', attributes: {error: disk full}}}
      - name: a failure that meets no condition keeps its reason
        input: '{"n":10}'
        outcomes: {big: {fails: disk full, attributes: {exit_code: 4}}}
        expect: {big: '{"n":10}'}
        fails: {big: "change a condition.\nIt had failed with: disk full"}

  tasks and their results:
    nifi:
      endpoint: local
      Source: {File: [{name: in, input: in}]}
      Destination:
        Command: [{name: check, command: [no-such-program], success_codes: [0, 1], output: true}]
        HTTP: [{name: post, url: "http://127.0.0.1:1/"}]
        Email: [{name: mail, host: localhost, from: a@example.org, to: b@example.org, subject: "${env:UNSET}"}]
        File: [{name: doubtful, output: a}, {name: outage, output: b}, {name: other, output: c}]
      connection:
        - {from: in, to: check}
        - {from: check, to: post, when: attr.exit_code == 0}
        - {from: check, to: doubtful, when: attr.exit_code != 0}
        - {from: check, to: other, link: error, when: attr.exit_code > 9}
        - {from: post, to: mail, when: attr.status_code - 200 == attr.exit_code}
        - {from: post, to: outage, link: error, when: 500 <= attr.status_code && attr.exit_code == null}
        - {from: post, to: other, link: error, when: otherwise}
    tests:
      - name: all succeed
        input: a
        outcomes: {check: {output: b}}
        expect: {check: a, post: b, mail: {text: b, attributes: {exit_code: 0, status_code: 200}}}
      - name: a code that is a success
        input: a
        outcomes: {check: {attributes: {exit_code: 1}}}
        expect: {check: a, doubtful: a}
      - name: a code that is none
        input: a
        outcomes: {check: {output: b, attributes: {exit_code: 10}}}
        expect: {check: a, other: {text: a, attributes: {error: It exited with code 10.}}}
      - name: an error link has no earlier result
        input: a
        outcomes: {post: {attributes: {status_code: 503}}}
        expect: {check: a, post: a, outage: a}
      - name: no answer is no number
        input: {text: a, attributes: {status_code: 503}}
        outcomes: {post: {fails: The server gave no answer.}}
        expect: {check: a, post: a, other: a}

  stubs and rows:
    nifi: *lookup
    tests:
      - name: found
        input: "id\n7\n8\n"
        lookups: {CUSTOMER: [{id: 8, name: "8", credit: null}, {id: 7, name: Ada, credit: 1.50}]}
        expect: {out: "{\"who\":\"Ada\",\"credit\":1.50}\n{\"who\":\"8\",\"credit\":null}\n"}
      - {name: not found, input: "id\n7\n", lookups: {CUSTOMER: []}, fails: {in: record 1}}

  a lookup without a stub:
    nifi: *lookup
    tests: [{name: t, input: "id\n7\n"}]
    says: [UNTESTABLE  t, "${env:UNSET_PASSWORD} has no value", "under 'lookups', as 'CUSTOMER'"]

  a lookup on a server:
    nifi:
      <<: *plain
      Source:
        File:
          - name: in
            input: in
            alterations:
              - {action: Parse, format: csv}
              - {action: Enrich, url: "postgresql://127.0.0.1:1/shop", query: SELECT 1 AS one, into: ONE}
    tests: [{name: t, input: "id\n7\n"}]
    says: ["'Enrich of in' would ask a database server."]

  a generic step:
    nifi:
      <<: *plain
      generic: [{name: sign, file: EXAMPLES/generic/sign.json, variables: {signature: x}}]
      connection: [{from: in, to: sign}, {from: sign, to: out}]
    tests: [{name: through, input: a}, {name: behind, input: {element: out, text: a}, expect: {out: a}}]
    says: ["'sign' is a generic step, and cannot be tested offline.", passed  behind, 1 of 2 passed.]

  differences:
    nifi: *plain
    tests:
      - {name: endings, input: "a\nb\r\nc ", expect: {out: "a\nb\nc"}}
      - {name: bytes, input: {hex: ff c2a0 1b}, expect: {out: {text: '\xff', attributes: {filename: a}}}}
      - {name: silence, input: a}
      - {name: fewer, input: a, expect: {out: [a, b]}, fails: {in: broken}}
      - {name: failing, input: a, expect: {out: a}, outcomes: {out: {fails: disk full}}}
    says:
      - |
        out, message 1 differs from line 2, byte 2 (- expected, 5 bytes; + got, 7 bytes):
              a\n
            - b\n
            - c
            + b\r\n
            + c\x20
      - "- \\\\xff\n    + \\xff\\u00a0\\x1b"
      - expected the attribute filename to be 'a', got 'input'.
      - out got 1 message, and the test does not mention it
      - "out, message 2 is missing:\n    - b"
      - "in: expected a failure with 'broken', but nothing failed there."
      - "out failed: disk full"
      - 0 of 5 passed.

  values that are used:
    nifi:
      <<: *plain
      Source: {File: [{name: in, input: in, alterations: [{action: Split, size: "${env:UNSET_SIZE}"}]}]}
      Destination: {SQL: [{name: out, url: "sqlite:///a.db", table: t, columns: {a: '"${env:UNSET_TEXT}"'}}]}
    tests: [{name: t, input: a}]
    says: ["${env:UNSET_SIZE} has no value", "${env:UNSET_TEXT} has no value"]

  a broken format:
    formats: {gone: gone.conf}
    nifi:
      <<: *plain
      Source: {File: [{name: in, input: in, alterations: [{action: Write, format: gone}]}]}
    says: ["error: gone: There is no file"]

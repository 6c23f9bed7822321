everything at once:
  file: |
    nmae: bank
    nifi:
      endpoint: local
      Source:
        File:
          - name: statements
            inptu: in
            stable_seconds: soon
            alterations:
              - action: Merg
            components:
              - {name: GetFlie, seconds: 2}
      Destination:
        File:
          - name: ledger
          - {name: ledger, output: "${env:UNSET}"}
      connection:
        - {from: statments, to: ledger}
  errors: |
    1:1: error: nmae: A workflow file has no such key. Did you mean 'name'?
    7:9: error: inptu: File has no such key. Did you mean 'input'?
    8:25: error: stable_seconds: Expected a number from 0 to 1000000, not 'soon'.
    10:21: error: action: There is no alteration 'Merg'. Did you mean 'Merge'?
    12:20: error: name: File has no component 'GetFlie'. Did you mean 'GetFile'?
    15:9: error: output: File needs this key: The folder to write to.
    16:16: error: name: 'ledger' is a name on line 15 too.
    16:32: error: output: ${env:UNSET} has no value. Set the environment variable UNSET, or add a default after ':-'.
    18:14: error: from: No element is named 'statments'. Did you mean 'statements'?

a repeated key, in another spelling too:
  source: |
    File: {name: a, input: a, input: b, stable_seconds: 1, StableSeconds: 2}
  errors: |
    4:32: error: input: This key is on line 4 too.
    4:61: error: StableSeconds: This key is on line 4 too.

nothing to deploy:
  file: |
    nifi:
      endpoint: local
  errors: |
    2:3: error: nifi: There is no source or destination to deploy.

an unknown kind:
  file: |
    nifi:
      endpoint: local
      Source:
        Fiel: [{name: a}]
      Destination: {File: [{name: b, output: out}]}
      connection: [{from: a, to: b}]
  errors: |
    4:5: error: Fiel: There is no such kind of source. Did you mean 'File'?

an unknown kind in the flat layout:
  file: |
    nifi:
      endpoint: local
      OSCRA: [{name: b, service: s, endpoint: 'http://o', token: a.b.c}]
      Source: {HTTP: [{name: a, port: 1}]}
      connection: [{from: a, to: b}]
  errors: |
    3:3: error: OSCRA: nifi has no such key. Did you mean 'OSCAR'?

kinds in the wrong place:
  file: |
    nifi:
      endpoint: local
      File: [{name: a}]
      Source:
        OSCAR: [{name: b}]
        Merge: []
      connection: [{from: a, to: b}]
  errors: |
    3:3: error: File: This kind is not allowed here. It belongs under 'Source' or 'Destination'.
    5:5: error: OSCAR: There is no such kind of source. It belongs under 'Destination'.
    6:5: error: Merge: There is no such kind of source. It belongs under 'alterations'.

an element without its dash:
  file: |
    nifi:
      endpoint: local
      Source:
        File:
          name: a
          input: in
      Destination: {File: [{name: b, output: out}]}
      connection: [{from: a, to: b}]
  errors: |
    5:7: error: File: Expected a list. Start each entry with '- '.

null for an element or connection:
  file: |
    nifi:
      endpoint: local
      Source: {HTTP: [null]}
      connection: [~]
  errors: |
    3:19: error: name: HTTP needs this key: Unique in the file. Connections and commands use it.
    3:19: error: port: HTTP needs this key: The port to listen on.
    4:16: error: from: connection needs this key: The element that sends.
    4:16: error: to: connection needs this key: The destination that receives.

a misspelt name:
  file: |
    nifi:
      endpoint: local
      Source: {HTTP: [{nam: a, port: 1}]}
      Destination: {File: [{name: b, output: out}]}
      connection: [{from: a, to: b}]
  errors: |
    3:20: error: nam: HTTP has no such key. Did you mean 'name'?

misspelt sections:
  file: |
    paramters: {root: data}
    format: {bank: bank-in.conf}
    nifi:
      endpoint: local
      Sorce:
        File: [{name: a, input: '${param:root}', alterations: [{action: Parse, format: bank}]}]
      Destination: {File: [{name: b, output: out}]}
      conection: [{from: a, to: b}]
  errors: |
    1:1: error: paramters: A workflow file has no such key. Did you mean 'parameters'?
    2:1: error: format: A workflow file has no such key. Did you mean 'formats'?
    5:3: error: Sorce: nifi has no such key. Did you mean 'Source'?
    8:3: error: conection: nifi has no such key. Did you mean 'connection'?

misspelt login keys:
  file: |
    nifi:
      endpont: local
      usr: ada
      password: x
      Destination: {File: [{name: b, output: out}]}
  errors: |
    2:3: error: endpont: nifi has no such key. Did you mean 'endpoint'?
    3:3: error: usr: nifi has no such key. Did you mean 'user'?

no endpoint:
  file: |
    nifi:
      Destination: {File: [{name: b, output: out}]}
  errors: |
    2:3: error: endpoint: Say where NiFi is: an address, 'local' or a 'profile'.

an endpoint from an unset variable:
  file: |
    nifi:
      endpoint: ${env:UNSET}
      Destination: {File: [{name: b, output: out}]}
  errors: |
    2:13: error: endpoint: ${env:UNSET} has no value. Set the environment variable UNSET, or add a default after ':-'.

an endpoint without a scheme:
  file: |
    nifi:
      endpoint: nifi.example.org:8443
      Destination: {File: [{name: b, output: out}]}
  errors: |
    2:13: error: endpoint: Expected an address that starts with https:// or http://, and then a host.

a login in the endpoint:
  file: |
    nifi:
      endpoint: https://ada:pw@nifi.example.org
      Destination: {File: [{name: b, output: out}]}
  errors: |
    2:13: error: endpoint: A login inside an address would show in logs. Use the keys 'user' and 'password'.

login keys that lack their partner:
  file: |
    nifi:
      endpoint: local
      password: x
      key: bank-in.conf
      ca_file: ca.pem
      Destination: {File: [{name: b, output: out}]}
  errors: |
    3:13: error: password: This key needs 'user' beside it.
    4:8: error: key: This key needs 'certificate' beside it.
    5:12: error: ca_file: There is no file FOLDER/ca.pem.

a profile for the local NiFi:
  file: |
    nifi:
      endpoint: local
      profile: prod
      Destination: {File: [{name: b, output: out}]}
  errors: |
    3:12: error: profile: The local NiFi takes no profile.

a relative path on a NiFi elsewhere:
  file: |
    nifi:
      endpoint: https://nifi.example.org
      Destination: {File: [{name: b, output: out}]}
  errors: |
    3:42: error: output: NiFi opens this path on its own host, so it must be absolute, not 'out'.

placeholders:
  file: |
    parameters: {folder: <folder>}
    nifi:
      endpoint: https://<nifi-host>
      user: <user>
      password: <password>
      Source:
        File:
          - name: a
            input: ${param:folder}/in
            components:
              - name: GetFile
                node: (ALL | PRIMARY)
  errors: |
    3:13: error: endpoint: <nifi-host> is a placeholder from a sample file. Replace it with your own value.
    4:9: error: user: <user> is a placeholder from a sample file. Replace it with your own value.
    5:13: error: password: This is a placeholder from a sample file. Replace it with your own value.
    9:16: error: input: Parameter 'folder' is a placeholder. Replace it with your own value.
    12:19: error: node: (ALL | PRIMARY) is a placeholder from a sample file. Replace it with your own value.

an unknown environment:
  file: |
    environments:
      prod: {root: /srv}
    nifi:
      endpoint: local
      Source: {File: [{name: a, input: '${param:root}'}]}
  environment: prd
  errors: |
    2:3: error: environments: The file has no environment 'prd'. Did you mean 'prod'?

an unknown parameter in --set:
  file: |
    parameters: {root: /srv}
    nifi:
      endpoint: local
      Destination: {File: [{name: b, output: out}]}
  set: {roto: x}
  errors: |
    error: --set: The file has no parameter 'roto'. Did you mean 'root'?
    4:31: warning: name: Nothing is connected to 'b'.

a parameter that is a list:
  file: |
    parameters: {root: [a]}
    nifi:
      endpoint: local
      Destination: {File: [{name: b, output: out}]}
  errors: |
    1:20: error: root: A parameter is a single value.

a missing grammar, and an unknown one:
  file: |
    formats: {bank: absent.conf}
    nifi:
      endpoint: local
      Source:
        HTTP: [{name: a, port: 1, alterations: [{action: Parse, format: bank}, {action: Parse, format: bnk}]}]
  errors: |
    1:17: error: bank: There is no file FOLDER/absent.conf.
    5:100: error: format: There is no 'bnk' under 'formats'. Did you mean 'bank'?

a per-message macro in a fixed key:
  destination: |
    File: {name: a, output: '/${attr:filename}'}
  errors: |
    4:30: error: output: ${attr:filename} differs from message to message, and this key cannot.

values of the wrong shape:
  source: |
    File: {name: a, input: [in], alterations: Merge, retry: 3}
  errors: |
    4:29: error: input: Expected a single value. Put it in quotes if it starts with { or [.
    4:48: error: alterations: Expected a list. Start each entry with '- '.
    4:62: error: retry: Expected keys with values, like 'name: value'.

a control character in a value:
  source: |
    File: {name: a, input: "/in\0"}
  errors: |
    4:29: error: input: This value holds a control character, or bytes that are not UTF-8.

a name with a space at its end:
  source: |
    File: {name: 'a ', input: in}
  errors: |
    4:19: error: name: A name is one line of up to 200 characters, with no space at either end.

a name that an alteration has:
  file: |
    nifi:
      endpoint: local
      Source:
        HTTP:
          - {name: a, port: 1, alterations: [{action: Merge}]}
          - {name: Merge of a, port: 2}
  errors: |
    6:16: error: name: 'Merge of a' is a name on line 5 too.

an alteration without an action:
  source: |
    HTTP: {name: a, port: 1, alterations: [{maxMessages: 1}]}
  errors: |
    4:45: error: action: An alteration needs this key: The kind of alteration.

schedules:
  file: |
    nifi:
      endpoint: local
      Source:
        File:
          - name: a
            input: in
            components:
              - {name: Poll, seconds: 1, cron: "* * * * *"}
              - {name: Poll, cron: "61 * * * *", instances: 0}
              - {name: poll,    node: PRIMRY}
  errors: |
    8:44: error: cron: Give 'seconds' or 'cron', not both.
    9:32: error: cron: '61' is no minute of a cron schedule; those run from 0 to 59.
    9:57: error: instances: Expected a whole number from 1 to 100, not '0'.
    10:20: error: name: 'poll' is scheduled twice.
    10:35: error: node: 'PRIMRY' is not a choice here. Did you mean 'PRIMARY'?

connections:
  file: |
    nifi:
      endpoint: local
      Source: {HTTP: [{name: a, port: 1}]}
      Destination: {File: [{name: b, output: b}, {name: c, output: c}]}
      connection:
        - {from: a, to: b}
        - {from: a, to: b}
        - {from: b, to: a}
        - {from: b, to: c}
        - {from: c, to: b, link: error}
        - {from: a, to: nowhere}
        - {from: a}
  errors: |
    7:7: error: connection: Line 6 has this connection too, and messages would go twice.
    8:21: error: to: 'a' is a source, and takes no messages.
    10:7: error: connection: Messages would loop for ever: b -> c -> b.
    11:21: error: to: No element is named 'nowhere'. Choose from: a, b, c.
    12:7: error: to: connection needs this key: The destination that receives.

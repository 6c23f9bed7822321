a chain of assets and elements, overridden by key:
  file: |
    assets:
      partner: {url: "https://a.example.org", method: PUT, headers: {X-Key: one, Accept: a/b}}
      staging: {extends: partner, url: "https://b.example.org"}
      reading: {action: Parse, format: csv}
      production: {endpoint: "https://nifi.example.org", user: ada}
    nifi:
      extends: production
      user: grace
      Source:
        File: [{name: in, input: /in, alterations: [{extends: reading, format: json}]}]
      Destination:
        HTTP:
          - name: later
            extends: staging
            Headers: {x-key: two}
            method:
          - {name: last, extends: first}
          - {name: first, extends: later, method: PATCH}
          - {name: partner, extends: partner}
      connection: [{from: in, to: later}, {from: in, to: last}, {from: in, to: first}, {from: in, to: partner}]
  values:
    nifi > endpoint: https://nifi.example.org
    nifi > user: grace
    later > url: https://b.example.org
    later > method: POST
    later > headers > x-key: two
    later > headers > Accept: a/b
    last > method: PATCH
    last > headers > x-key: two
    partner > url: https://a.example.org
    partner > headers > X-Key: one

mistakes in extends:
  file: |
    assets:
      a: {extends: b}
      b: {extends: a}
      base: {output: out, colour: red}
      bare: text
    nifi:
      endpoint: local
      Destination:
        File:
          - {name: one, extends: a}
          - {name: two, extends: bsae}
          - {name: three, extends: base}
          - {name: four, extends: four}
          - {extends: three}
      connection: [{from: one, to: two}]
  errors: |
    3:16: error: extends: These extend each other: a -> b -> a.
    4:23: error: colour: File has no such key. Choose from: name, extends, alterations, instances, components, ordered, rate, retry, output, filename, on_collision.
    5:9: error: bare: Expected keys with values, like 'name: value'.
    11:30: error: extends: No asset or element is named 'bsae'. Did you mean 'base'?
    13:31: error: extends: These extend each other: four -> four.
    14:9: error: name: File needs this key: Unique in the file. Connections and commands use it.

included sections, with paths from their own file:
  files:
    team/base.yaml: |
      parameters: {colour: red, size: s, token: "${file:token.txt}"}
      environments: {prod: {colour: blue, size: l}, test: {colour: green}}
    team/token.txt: secret
    team/common.yaml: |
      include: base.yaml
      formats: {bank: ../bank-in.conf}
      assets:
        archive: {output: archive, filename: "${param:colour}-${param:size}-${param:token}"}
    later.yaml: |
      include: team/base.yaml
      assets: {archive: {on_collision: fail}}
  environment: prod
  file: |
    include: [team/common.yaml, later.yaml]
    parameters:
    environments: {prod: {size: xl}}
    nifi:
      endpoint: local
      Source: {File: [{name: in, input: in, alterations: [{action: Parse, format: bank}]}]}
      Destination: {File: [{name: out, extends: archive}]}
      connection: [{from: in, to: out}]
  values:
    in > input: FOLDER/in
    out > output: FOLDER/team/archive
    out > filename: blue-xl-secret
    out > on_collision: fail

a mistake in an included asset names that file:
  files:
    team/common.yaml: |
      assets:
        archive: {output: out, on_collision: skip}
  file: |
    include: team/common.yaml
    nifi: {endpoint: local, Destination: {File: [{name: out, extends: archive}]}}
  errors: |
    team/common.yaml:2:40: error: on_collision: 'skip' is not a choice here. Choose from: keep_both, overwrite, fail.

files that cannot be included:
  files:
    loop.yaml: "include: w.yaml"
    flow.yaml: "nifi: {endpoint: local}"
    broken.yaml: "a: [b"
  file: |
    include: [absent.yaml, loop.yaml, flow.yaml, broken.yaml]
    nifi: {endpoint: local}
  errors: |
    broken.yaml:1:6: error: Not valid YAML: expected ',' or ']'. Inside {…} and […], a value with a macro needs quotes.
    flow.yaml:1:1: error: nifi: An included file has no such key. Choose from: parameters, environments, formats, values, services, assets, include.
    loop.yaml:1:10: error: include: w.yaml leads back to this file, so this would never end.
    1:11: error: include: There is no file FOLDER/absent.yaml.

a file that is called twice, and calls another:
  files: &parts
    parts/keep.yaml: |
      parameters: {folder: kept, label: "${attr:filename}"}
      environments: {prod: {folder: archive}}
      nifi:
        endpoint: ${env:NOT_SET_ANYWHERE}
        Destination:
          File: [{name: store, output: "${param:folder}", filename: "${param:label}"}]
        Workflow: [{name: tell, file: tell.yaml}]
        connection:
          - {from: input, to: store}
          - {from: store, to: tell}
          - {from: tell, to: output}
    parts/tell.yaml: |
      nifi:
        Destination:
          HTTP: [{name: hook, url: "https://a.example.org"}, {name: spare, url: "https://b.example.org"}]
        connection:
          - {from: input, to: hook}
          - {from: hook, to: spare, link: error}
          - {from: hook, to: output}
    parts/feed.yaml: |
      nifi:
        Source: {File: [{name: drop, input: in}]}
        connection: [{from: drop, to: output}]
  environment: prod
  file: |
    parameters: {folder: /mine}
    environments: {prod: {}}
    nifi:
      endpoint: local
      Source: {File: [{name: in, input: in}]}
      Workflow:
        - {name: a, file: parts/keep.yaml, parameters: {folder: "${param:folder}/a", label: "${attr:path}.txt"}}
        - {name: b, file: parts/keep.yaml}
      Destination: {File: [{name: bad, output: bad}]}
      connection:
        - {from: in, to: a}
        - {from: a, to: b}
        - {from: a, to: bad, link: error}
  values:
    a/store > output: /mine/a
    a/store > filename: ${attr:path}.txt
    b/store > output: FOLDER/parts/archive
  connections:
    - in > a/input
    - a/input > a/store
    - a/store > a/tell/input
    - a/tell/input > a/tell/hook
    - a/tell/hook ! a/tell/spare
    - a/tell/hook > a/tell/output
    - a/tell/output > a/output
    - a/store ! a/error
    - a/tell/spare ! a/tell/error
    - a/tell/error > a/error
    - a/error > bad
    - a/output > b/input
    - b/input > b/store
    - b/store > b/tell/input
    - b/tell/input > b/tell/hook
    - b/tell/hook ! b/tell/spare
    - b/tell/hook > b/tell/output
    - b/tell/output > End of b

what meets no condition after a call takes its error link:
  files: *parts
  file: |
    nifi:
      endpoint: local
      Workflow: [{name: feed, file: parts/feed.yaml}]
      Destination: {File: [{name: good, output: good}, {name: bad, output: bad}]}
      connection:
        - {from: feed, to: good, when: attr.filename == "a"}
        - {from: feed, to: bad, link: error}
  connections: [feed/drop > feed/output, feed/drop ! feed/error, feed/output > good, feed/output ! bad, feed/error > bad]

undelivered messages do not end at an output that leads nowhere:
  files: *parts
  file: |
    nifi:
      endpoint: local
      Workflow: [{name: feed, file: parts/feed.yaml}]
  errors: |
    3:21: error: name: What 'feed/drop' sends to 'output' would be lost. Add a connection from here.

mistakes in calls:
  files:
    <<: *parts
    odd.yaml: |
      nifi:
        Destination: {File: [{name: input, output: out}, {name: f, output: "${param:secret}"}]}
        connection: [{from: output, to: f, link: error}, {from: f, to: input}]
    port.yaml: |
      nifi:
        Source: {HTTP: [{name: hook, port: 8181}]}
        connection: [{from: hook, to: output}]
  file: |
    parameters: {secret: the caller's}
    nifi:
      endpoint: local
      Workflow:
        - {name: feed, file: parts/feed.yaml}
        - {name: keep, file: parts/keep.yaml, parameters: {fodler: x}, retry: {attempts: 1}}
        - {name: again, file: w.yaml}
        - {name: odd, file: odd.yaml}
        - {name: one, file: port.yaml}
        - {name: two, file: port.yaml}
      connection:
        - {from: keep, to: feed}
        - {from: input, to: odd}
  errors: |
    odd.yaml:2:31: error: name: In a called file, 'input' stands for the caller. Choose another name.
    odd.yaml:2:70: error: output: ${param:secret} has no value. Add it under 'parameters', or use --set.
    odd.yaml:3:23: error: from: Messages go to 'output'. None come from there.
    odd.yaml:3:66: error: to: Messages come from 'input'. None can go there.
    port.yaml:2:38: error: port: Another element that comes from this line uses the port 8181 too.
    6:56: error: fodler: The called file has no such parameter. Did you mean 'folder'?
    6:68: error: retry: Workflow has no such key. Choose from: name, extends, file, parameters.
    7:27: error: file: w.yaml leads back to this file, so this would never end.
    12:24: error: to: 'feed' takes no messages, since its file has no connection from 'input'.
    13:14: error: from: No element is named 'input'. That name is for a file that a Workflow element calls, so give the calling file.

a cycle through a call:
  files: *parts
  file: |
    nifi:
      endpoint: local
      Workflow: [{name: tell, file: parts/tell.yaml}]
      connection: [{from: tell, to: tell}]
  errors: |
    4:16: error: connection: Messages would loop for ever: tell/hook -> tell/output -> tell/input -> tell/hook.

a bare environment or asset keeps what is included:
  files:
    common.yaml: |
      parameters: {root: /dev}
      environments: {prod: {root: /live}}
      assets: {out: {output: "${param:root}"}}
    later.yaml: |
      environments:
        prod:
  environment: prod
  file: |
    include: [common.yaml, later.yaml]
    environments:
      prod:
    assets:
      out:
    nifi:
      endpoint: local
      Source: {File: [{name: in, input: /in}]}
      Destination: {File: [{name: out, extends: out}]}
      connection: [{from: in, to: out}]
  values:
    out > output: /live

a repeated key in an included file:
  files:
    common.yaml: |
      parameters:
        root: /one
        root: /two
  file: |
    include: common.yaml
    parameters: {other: a}
    nifi: {endpoint: local}
  errors: |
    common.yaml:3:3: error: root: This key is on line 2 too.

a repeated key in an asset's table:
  file: |
    assets:
      hook: {url: "http://h", headers: {A: one, A: two}}
    nifi:
      endpoint: local
      Destination: {HTTP: [{name: h, extends: hook, headers: {B: b}}]}
  errors: |
    2:45: error: A: This key is on line 2 too.

# `live` and `wanted` are what stands under `nifi`. `state` describes the live flow: it runs, and is empty and
# unedited, unless it says otherwise. `steps` are the plan's, and `says` is what `plan` prints. `live flow` and
# `wanted flow` are what flow.yaml holds.
shared:
  - &inbox {name: inbox, input: /in}
  - &web {name: web, url: "http://a", headers: {X-Key: one}}
  - &archive {name: archive, output: /out}
  - &hex {action: Encode, Encoding: hex}
  - &to_web {from: inbox, to: web}
  - &simple {Source: {File: [*inbox]}, Destination: {HTTP: [*web]}, connection: [*to_web]}
  - &stock {<<: *simple, Destination: {HTTP: [{name: web, url: "http://a"}]}}
  - &both
    Source: {File: [*inbox]}
    Destination: {HTTP: [*web], File: [*archive]}
    connection: [*to_web, {from: inbox, to: archive}]
  - &big {from: inbox, to: archive, when: event.size > 1}
  - &small {<<: *to_web, when: event.size < 1}
  - &tasks
    Source: {File: [*inbox]}
    Destination: {HTTP: [*web, {name: one, url: "http://1"}, {name: two, url: "http://2"}]}
    connection: [{from: inbox, to: one}, {from: one, to: two}, {from: two, to: web}]

files:
  send.yaml: &send {Destination: {HTTP: [*web]}, connection: [{from: input, to: web}]}
  hex.yaml: {<<: *send, Destination: {HTTP: [{<<: *web, alterations: [*hex]}]}}

export: # alone.json
  identifier: group
  name: alone
  processors:
    - identifier: tick
      name: Tick
      type: org.apache.nifi.processors.standard.GenerateFlowFile
      bundle: {group: org.apache.nifi, artifact: nifi-standard-nar, version: 2.3.0}
      properties: {}
      autoTerminatedRelationships: [success]

cases:
  nothing is deployed:
    wanted: *simple
    steps: [AddSecrets, "Create inbox, Archive of inbox, web", "Verify inbox, Archive of inbox, web"]
    says: |
      + inbox (File source)
      + web (HTTP destination)
      + inbox -> web

  nothing has changed, whatever waits:
    live: *simple
    wanted: *simple
    state: {queued: {web: 7}, parked: {web: 2}}
    steps: []
    says: ""

  boxes were moved, and NiFi has filled in defaults and renamed a property:
    live: *stock
    wanted: *stock
    state:
      edits:
        - {group: web, set: {position: {x: 5, y: 5}}}
        - {group: web, processor: InvokeHTTP, set: {position: {x: 1, y: 1}}, properties: {A Default: "1", New Name: "http://a"}, rename: HTTP URL}
    steps: []
    says: ""

  a key and a secret change:
    live: *simple
    wanted: {<<: *simple, Destination: {HTTP: [{<<: *web, url: "http://b", headers: {X-Key: two}}]}}
    state: {queued: {web: 7}, parked: {web: 2}}
    steps: [AddSecrets, Stop web, Replace web, Verify web, Annotate web]
    says: |
      ~ web (HTTP destination)
          url: http://a -> http://b
          headers.X-Key: changed
      Restarts: web

  what is stopped does not restart:
    live: *stock
    wanted: {<<: *simple, Destination: {HTTP: [{name: web, url: "http://a", instances: 2}]}}
    state: {stopped: [web]}
    steps: [Stop web, Replace web, Verify web, Annotate web]
    runs: [Archive of inbox, inbox]
    says: |
      ~ web (HTTP destination)
          instances: (not set) -> 2

  a schedule and a property were edited:
    live: *stock
    wanted: *stock
    state:
      edits: [{group: web, processor: InvokeHTTP, set: {schedulingPeriod: 9 sec}, properties: {HTTP URL: "http://typed"}}]
    steps: [Stop web, Replace web, Verify web, Annotate web]
    says: |
      ~ web (HTTP destination)
          undoing an edit: 'HTTP URL' of InvokeHTTP was changed
          undoing an edit: schedulingPeriod of InvokeHTTP was changed to 9 sec
      Restarts: web

  a group was renamed:
    live: *simple
    wanted: *simple
    state: {edits: [{group: web, set: {name: mine}}]}
    steps: [Annotate web]
    says: |
      ~ web (HTTP destination)
          undoing an edit: its group was renamed to 'mine'

  a destination is added, and nothing stops:
    live: *simple
    wanted: *both
    steps: [Add archive, Verify archive, Connect Archive of inbox -> archive]
    runs: [Archive of inbox, archive, inbox, web]
    says: |
      + archive (File destination)
      + inbox -> archive

  a destination that holds messages is removed:
    live: *both
    wanted: *simple
    state: {queued: {archive: 12}}
    steps: [Drain archive, Disconnect Archive of inbox -> archive, Remove archive]
    says: |
      - archive (File destination)
      - inbox -> archive
      Messages in 'archive': 12 queued, to move on first

  a destination that is stopped and holds parked messages is renamed:
    live: *simple
    wanted: {<<: *simple, Destination: {HTTP: [{<<: *web, name: site}]}, connection: [{from: inbox, to: site}]}
    state: {stopped: [web], queued: {web: 3}, parked: {web: 2}}
    steps:
      - AddSecrets
      - Drain web
      - Disconnect Archive of inbox -> web
      - Add site
      - Verify site
      - Remove web
      - Connect Archive of inbox -> site
    losses:
      - 2 parked in 'web' (see `failures retry` and `failures drop`)
      - 3 waiting for 'web', which is stopped (`start` delivers them)
    says: |
      + site (HTTP destination)
      - web (HTTP destination)
      + inbox -> site
      - inbox -> web
      Messages in 'web': 3 queued, to move on first; 2 parked

  alterations change places:
    live: {<<: *simple, Source: {File: [{<<: *inbox, alterations: [*hex, {action: Merge}]}]}}
    wanted: {<<: *simple, Source: {File: [{<<: *inbox, alterations: [{action: Merge, maxMessages: 5}, *hex]}]}}
    state: {queued: {Merge of inbox: 4}}
    steps:
      - Drain Encode of inbox, Merge of inbox
      - Stop Merge of inbox
      - Disconnect Archive of inbox -> Encode of inbox
      - Disconnect Encode of inbox -> Merge of inbox
      - Disconnect Merge of inbox -> web
      - Replace Merge of inbox
      - Verify Merge of inbox
      - Annotate Merge of inbox
      - Annotate Encode of inbox
      - Connect Archive of inbox -> Merge of inbox
      - Connect Merge of inbox -> Encode of inbox
      - Connect Encode of inbox -> web
    says: |
      ~ inbox (File source)
          alterations: Encode, Merge -> Merge, Encode
          Merge.maxMessages: (not set) -> 5
      Restarts: Encode of inbox, Merge of inbox
      Messages in 'Merge of inbox': 4 queued, to move on first

  a connection gets a condition:
    live: *both
    wanted: {<<: *both, connection: [*to_web, {from: inbox, to: archive, when: event.size > 1}]}
    steps:
      - Drain
      - Disconnect Archive of inbox -> archive
      - Add Route of inbox
      - Verify Route of inbox
      - Connect Archive of inbox -> Route of inbox
      - Connect Route of inbox -> archive
    says: |
      ~ inbox -> archive
          when: (not set) -> event.size > 1

  an apply was cut off with everything in place and a destination stopped:
    live: *simple
    wanted: *simple
    state: {stopped: [web], resume: [inbox, Archive of inbox, web]}
    steps: ["Verify inbox, Archive of inbox, web"]
    runs: [Archive of inbox, inbox, web]
    says: |
      An earlier change was interrupted, and is finished now.

  an apply was cut off while it drained a destination that it had stopped:
    live: *both
    wanted: *simple
    state: {stopped: [archive], queued: {archive: 1}, resume: [inbox, Archive of inbox, web, archive]}
    steps: [Drain archive, Disconnect Archive of inbox -> archive, "Verify inbox, Archive of inbox, web", Remove archive]
    says: |
      - archive (File destination)
      - inbox -> archive
      Messages in 'archive': 1 queued, to move on first
      An earlier change was interrupted, and is finished now.

  a call is added:
    live: *simple
    wanted: &calling
      <<: *simple
      Workflow: [{name: send, file: send.yaml}]
      connection: [{from: inbox, to: send}, {from: send, to: web, link: error}]
    steps:
      - AddSecrets
      - Drain
      - Disconnect Archive of inbox -> web
      - AddCall send
      - Add send/web
      - Add send/input
      - Add send/error
      - Verify send/web, send/input, send/error
      - Connect send/input -> send/web
      - Connect Archive of inbox -> send
      - Connect send -> web on error
      - Connect send/web -> send/error on error
    says: |
      + send (Workflow)
      + send/web (HTTP destination)
      + send/input -> send/web
      + inbox -> send
      + send -> web on error
      + send/web -> send/error on error
      - inbox -> web

  a call is removed:
    live: *calling
    wanted: *simple
    state: {parked: {send/web: 2}}
    steps:
      - Drain send/error, send/input, send/web
      - Disconnect Archive of inbox -> send
      - Disconnect send -> web on error
      - Disconnect send/input -> send/web
      - Disconnect send/web -> send/error on error
      - Remove send/error
      - Remove send/input
      - Remove send/web
      - RemoveCall send
      - Connect Archive of inbox -> web
    losses: ["2 parked in 'send/web' (see `failures retry` and `failures drop`)"]
    says: |
      - send (Workflow)
      - send/web (HTTP destination)
      + inbox -> web
      - inbox -> send
      - send -> web on error
      - send/input -> send/web
      - send/web -> send/error on error
      Messages in 'send/web': 2 parked

  a step moves from a source into a called file:
    live: {<<: *calling, Source: {File: [{<<: *inbox, alterations: [*hex]}]}}
    wanted: {<<: *calling, Workflow: [{name: send, file: hex.yaml}]}
    steps:
      - Drain Encode of inbox, send/input
      - Disconnect Archive of inbox -> Encode of inbox
      - Disconnect Encode of inbox -> send
      - Disconnect send/input -> send/web
      - Add Encode of send/web
      - Verify Encode of send/web
      - Remove Encode of inbox
      - Annotate send/web
      - Connect Encode of send/web -> send/web
      - Connect send/input -> Encode of send/web
      - Connect Archive of inbox -> send
      - Connect Encode of send/web -> send/error on error
    says: |
      ~ inbox (File source)
          alterations: Encode -> (not set)
          Encode.Encoding: hex -> (not set)
      ~ send/web (HTTP destination)
          alterations: (not set) -> Encode
          Encode.Encoding: (not set) -> hex
      Restarts: send/input

  a connection loses its condition, which the messages in the route would miss:
    live: {<<: *both, connection: [*small, *big]}
    wanted: {<<: *both, connection: [*to_web, *big]}
    state: {queued: {Route of inbox: 5}, parked: {Route of inbox: 1}}
    steps:
      - Drain Route of inbox
      - Stop Route of inbox
      - Disconnect Route of inbox -> web
      - Replace Route of inbox
      - Verify Route of inbox
      - Annotate Route of inbox
      - Connect Archive of inbox -> web
    losses:
      - 1 parked in 'Route of inbox' (see `failures retry` and `failures drop`)
    says: |
      ~ inbox -> web
          when: event.size < 1 -> (not set)
      Restarts: Route of inbox
      Messages in 'Route of inbox': 5 queued, to move on first; 1 parked

  a connection gets a condition, and the messages in the route have taken it already:
    live: {<<: *both, connection: [*to_web, *big]}
    wanted: {<<: *both, connection: [*small, *big]}
    state: {queued: {Route of inbox: 5}}
    steps:
      - Drain Route of inbox
      - Stop Route of inbox
      - Disconnect Archive of inbox -> web
      - Replace Route of inbox
      - Verify Route of inbox
      - Annotate Route of inbox
      - Connect Route of inbox -> web
    says: |
      ~ inbox -> web
          when: (not set) -> event.size < 1
      Restarts: Route of inbox
      Messages in 'Route of inbox': 5 queued, to move on first

  a connection with a condition is added, and what is parked in the route stays:
    live: {<<: *simple, connection: [*small]}
    wanted: {<<: *both, connection: [*small, *big]}
    state: {queued: {Route of inbox: 5}, parked: {Route of inbox: 1}}
    steps:
      - Drain Route of inbox
      - Stop Route of inbox
      - Add archive
      - Replace Route of inbox
      - Verify Route of inbox, archive
      - Annotate Route of inbox
      - Connect Route of inbox -> archive
    says: |
      + archive (File destination)
      + inbox -> archive
          when: event.size > 1
      Restarts: Route of inbox
      Messages in 'Route of inbox': 5 queued, to move on first

  a connection without a condition is added, so what met no condition would count as filtered:
    live: {<<: *simple, connection: [*small]}
    wanted: {<<: *both, connection: [*small, {from: inbox, to: archive}]}
    state: {parked: {Route of inbox: 1}}
    steps:
      - Drain Route of inbox
      - Stop Route of inbox
      - Add archive
      - Replace Route of inbox
      - Verify Route of inbox, archive
      - Annotate Route of inbox
      - Connect Archive of inbox -> archive
    losses:
      - 1 parked in 'Route of inbox' (see `failures retry` and `failures drop`)
    says: |
      + archive (File destination)
      + inbox -> archive
      Restarts: Route of inbox
      Messages in 'Route of inbox': 1 parked

  two tasks change places:
    live: *tasks
    wanted: {<<: *tasks, connection: [{from: inbox, to: two}, {from: two, to: one}, {from: one, to: web}]}
    state: {parked: {one: 1}}
    steps:
      - Drain one, two
      - Disconnect Archive of inbox -> one
      - Disconnect one -> two
      - Disconnect two -> web
      - Connect Archive of inbox -> two
      - Connect two -> one
      - Connect one -> web
    losses:
      - 1 parked in 'one' (see `failures retry` and `failures drop`)
    says: |
      + inbox -> two
      + two -> one
      + one -> web
      - inbox -> one
      - one -> two
      - two -> web
      Restarts: one, two
      Messages in 'one': 1 parked

  a step moves from before two tasks to behind them:
    live: {<<: *tasks, Source: {File: [{<<: *inbox, alterations: [*hex]}]}}
    wanted:
      <<: *tasks
      Destination: {HTTP: [{<<: *web, alterations: [*hex]}, {name: one, url: "http://1"}, {name: two, url: "http://2"}]}
    steps:
      - Drain Encode of inbox, one, two
      - Disconnect Archive of inbox -> Encode of inbox
      - Disconnect Encode of inbox -> one
      - Disconnect two -> web
      - Add Encode of web
      - Verify Encode of web
      - Remove Encode of inbox
      - Annotate web
      - Connect Encode of web -> web
      - Connect Archive of inbox -> one
      - Connect two -> Encode of web
    says: |
      ~ inbox (File source)
          alterations: Encode -> (not set)
          Encode.Encoding: hex -> (not set)
      ~ web (HTTP destination)
          alterations: (not set) -> Encode
          Encode.Encoding: (not set) -> hex
      Restarts: one, two

  a source is added before a task and a destination behind it, and nothing stops:
    live: *tasks
    wanted:
      Source: {File: [*inbox, {name: more, input: /more}]}
      Destination: {HTTP: [*web, {name: one, url: "http://1"}, {name: two, url: "http://2"}], File: [*archive]}
      connection: [{from: inbox, to: one}, {from: one, to: two}, {from: two, to: web}, {from: more, to: one}, {from: two, to: archive}]
    state: {parked: {one: 1, two: 1}}
    steps:
      - Add more
      - Add Archive of more
      - Add archive
      - Verify more, Archive of more, archive
      - Connect more -> Archive of more
      - Connect Archive of more -> one
      - Connect two -> archive
    says: |
      + more (File source)
      + archive (File destination)
      + more -> one
      + two -> archive

  a connection was drawn twice, and another to a funnel:
    live: *simple
    wanted: *simple
    state: {connected: [[Archive of inbox, web], [Archive of inbox, tap]]}
    steps:
      - RemoveForeignConnections a second connection from Archive of inbox to web, a connection from Archive of inbox to 'Funnel'
    says: |
      ~ inbox (File source)
          undoing an edit: Archive of inbox: a second connection from Archive of inbox to web was added
          undoing an edit: Archive of inbox: a connection from Archive of inbox to 'Funnel' was added

  a connection and a step were deleted, and the step was bypassed:
    live: &encoded {<<: *both, Destination: {HTTP: [{<<: *web, alterations: [*hex]}], File: [*archive]}}
    wanted: *encoded
    state: {deleted: [Encode of web, [Archive of inbox, archive]], connected: [[Archive of inbox, web]]}
    steps:
      - Drain
      - Disconnect Archive of inbox -> web
      - Add Encode of web
      - Verify Encode of web
      - Connect Encode of web -> web
      - Connect Archive of inbox -> Encode of web
      - Connect Archive of inbox -> archive
    says: |
      ~ web (HTTP destination)
          undoing an edit: a connection from Archive of inbox was added
          undoing an edit: Encode of web: it was deleted
      ~ archive (File destination)
          undoing an edit: the connection from Archive of inbox was deleted
      + inbox -> archive

  an element was deleted:
    live: *both
    wanted: *both
    state: {deleted: [archive]}
    steps:
      - Add archive
      - Verify archive
      - Connect Archive of inbox -> archive
    says: |
      + archive (File destination)
          undoing an edit: it was deleted
      + inbox -> archive

  a group was copied:
    live: *simple
    wanted: *simple
    state: {pasted: [web]}
    steps: []
    says: |
      'Copy of web' in the workflow's group is not from the file, and is left alone.

  a group's concurrency and a run duration were edited:
    live: *stock
    wanted: *stock
    state:
      edits:
        - {group: web, set: {flowFileConcurrency: SINGLE_FLOWFILE_PER_NODE}}
        - {group: web, processor: InvokeHTTP, set: {runDurationMillis: 50}, properties: {}}
    steps:
      - Stop web
      - Replace web
      - Verify web
      - Annotate web
    says: |
      ~ web (HTTP destination)
          undoing an edit: flowFileConcurrency of its group was changed to SINGLE_FLOWFILE_PER_NODE
          undoing an edit: runDurationMillis of InvokeHTTP was changed to 50
      Restarts: web

  a group was parted from its secrets:
    live: *simple
    wanted: *simple
    state: {edits: [{group: web, set: {parameterContextName: null}}]}
    steps: [Stop web, Replace web, Verify web, Annotate web]
    says: |
      ~ web (HTTP destination)
          undoing an edit: the parameter context of its group was changed
      Restarts: web

  the queue to a call's way out was edited, which NiFi undoes only while that port is stopped:
    live: *calling
    wanted: *calling
    state: {edits: [{group: send, link_to: error, set: {backPressureObjectThreshold: 0}}]}
    steps: [Stop send/error, Tune send/web -> send/error on error]
    says: |
      ~ send (Workflow)
          undoing an edit: send/error: backPressureObjectThreshold of the queue from send/web was changed
      Restarts: send/error

  a flow that has no queue at all is stopped before it is removed:
    live: {<<: *simple, generic: [{name: alone, file: alone.json}]}
    wanted: *simple
    steps: [Drain alone, Remove alone]
    says: |
      - alone (generic source)

  a cache server without a folder would lose its entries:
    live: {generic: [{name: flow, file: flow.yaml}]}
    wanted: {generic: [{name: flow, file: flow.yaml}]}
    live flow:
      services: &caches
        seen: {type: MapCacheServer}
        kept: {type: SetCacheServer, properties: {Port: "4558", Persistence Directory: /kept}}
      processors: {Make: {type: GenerateFlowFile, drop: [success]}}
    wanted flow:
      services: *caches
      processors: {Make: {type: GenerateFlowFile, every: 5 min, drop: [success]}}
    steps: [Stop flow, Replace flow, Verify flow, Annotate flow]
    losses:
      - the entries of the cache server 'seen' in 'flow', which must restart (with a 'Persistence Directory', it keeps later ones)
    says: |
      ~ flow (generic source)
          Make.every: (not set) -> 5 min
      Restarts: flow

  a flow's changes are shown by processor and property, and its secrets only as changed:
    live: &flow {generic: [{name: flow, file: flow.yaml}]}
    wanted: *flow
    live flow: &two
      processors:
        List: &list {type: ListFile, properties: {Input Directory: /in}}
        Send: &post
          type: InvokeHTTP
          properties: {HTTP URL: "http://ada:one@a", HTTP Method: POST}
          secrets: {Request Password: one}
          drop: [Response]
      connections: [&listed {from: List, to: Send}]
    wanted flow:
      processors:
        List: {type: ListFile, every: 5 min, properties: {Input Directory: /in, File Filter: a.*}}
        Send:
          type: InvokeHTTP
          properties: {HTTP URL: "http://ada:two@a", HTTP Method: PUT}
          secrets: {Request Password: two}
          park: [Response]
      connections: [{<<: *listed, queue: {messages: 5, order: oldest}}]
    steps: [AddSecrets, Stop flow, Replace flow, Verify flow, Annotate flow]
    says: |
      ~ flow (generic source)
          List.every: (not set) -> 5 min
          List.File Filter: (not set) -> a.*
          Send.HTTP URL: changed
          Send.HTTP Method: POST -> PUT
          Send.Request Password: changed
          Send.park: (not set) -> Response
          Send.drop: Response -> (not set)
          List -> Send.messages: (not set) -> 5
          List -> Send.order: (not set) -> oldest
      Restarts: flow

  a flow's processor that gets another key keeps its queue:
    live: *flow
    wanted: *flow
    live flow: *two
    wanted flow: {processors: {Find: *list, Send: *post}, connections: [{from: Find, to: Send}]}
    steps: [Stop flow, Replace flow, Verify flow, Annotate flow]
    says: |
      ~ flow (generic source)
          Find.name: List -> Find
      Restarts: flow

  a flow gains a processor, and the queue that goes is drained:
    live: *flow
    wanted: *flow
    live flow: *two
    wanted flow:
      processors: {List: *list, Send: *post, Name: {type: UpdateAttribute, properties: {filename: x}}}
      connections: [{from: List, to: Name}, {from: Name, to: Send}]
    steps: [Drain flow, Stop flow, Replace flow, Verify flow, Annotate flow]
    says: |
      ~ flow (generic source)
          Name: (not set) -> UpdateAttribute
          Name.filename: (not set) -> x
          List -> Name: (not set) -> connection
          List -> Name.link: (not set) -> success
          Name -> Send: (not set) -> connection
          Name -> Send.link: (not set) -> success
          List -> Send: connection -> (not set)
      Restarts: flow

  the rules of a flow's processor were edited:
    live: *flow
    wanted: *flow
    live flow: *two
    wanted flow: *two
    state: {edits: [{group: flow, processor: List, properties: {}, set: {annotationData: x, yieldDuration: 9 sec}}]}
    steps: [Stop flow, Replace flow, Verify flow, Annotate flow]
    says: |
      ~ flow (generic source)
          undoing an edit: the advanced settings of List were changed
          undoing an edit: yieldDuration of List was changed to 9 sec
      Restarts: flow

  a Processor step's changes are shown by property:
    live:
      Source: {File: [*inbox]}
      Destination:
        Processor: [{name: web, type: InvokeHTTP, properties: {HTTP Method: PUT}, secrets: {Request Password: a}}]
      connection: [*to_web]
    wanted:
      Source: {File: [*inbox]}
      Destination:
        Processor: [{name: web, type: InvokeHTTP, properties: {HTTP Method: GET}, secrets: {Request Password: b}}]
      connection: [*to_web]
    steps: [AddSecrets, Stop web, Replace web, Verify web, Annotate web]
    says: |
      ~ web (Processor destination)
          properties.HTTP Method: PUT -> GET
          secrets.Request Password: changed
      Restarts: web

  a change in the file of a nested group is shown by property too:
    live: &outer {generic: [{name: flow, file: outer.yaml}]}
    wanted: *outer
    live flow: *two
    wanted flow: {processors: {List: {<<: *list, every: 1 min}, Send: *post}, connections: [*listed]}
    steps: [Stop flow, Replace flow, Verify flow, Annotate flow]
    says: |
      ~ flow (generic source)
          Inner/List.every: (not set) -> 1 min
      Restarts: flow

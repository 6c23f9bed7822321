# Takes JSON events over HTTP, and keeps the alarms apart:
#   curl -d '{"level": "alarm"}' http://127.0.0.1:8181/events
name: http

parameters:
  root: ./data

nifi:
  endpoint: local
  Source:
    HTTP:
      - {name: events, port: 8181, path: /events}
  Destination:
    File:
      - {name: alarms, output: "${param:root}/alarms"}
      - {name: others, output: "${param:root}/others"}
  connection:
    - {from: events, to: alarms, when: event.level == "alarm"}
    - {from: events, to: others, when: otherwise}

tests:
  - name: an alarm goes its own way
    input: ['{"level": "alarm"}', '{"level": "info"}']
    expect:
      alarms: '{"level": "alarm"}'
      others: '{"level": "info"}'

# Accepts events, and forwards them in batches. What the other side refuses goes to a folder.
name: relay
nifi:
  endpoint: local
  Source:
    HTTP:
      - name: events
        port: 8181
        path: /events
        alterations:
          - {action: Merge, maxMessages: 100, windowSeconds: 5}
  Destination:
    HTTP:
      - name: collector
        url: https://collector.example.org/bulk
        headers:
          Content-Type: application/x-ndjson
          X-Api-Key: ${env:COLLECTOR_KEY}
        retry: {attempts: 20}
    File:
      - {name: refused, output: data/refused}
  connection:
    - {from: events, to: collector}
    - {from: collector, to: refused, link: error}

tests:
  - name: events go in one batch
    input: ['{"door":1}', '{"door":2}']
    expect:
      collector: "{\"door\":1}\n{\"door\":2}"

  - name: a refused batch is kept
    input: '{"door":"?"}'
    outcomes:
      collector: {fails: The server answered 400.}
    expect:
      collector: '{"door":"?"}'
      refused: '{"door":"?"}'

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

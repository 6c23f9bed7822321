# Starts an OSCAR job for each file that arrives in a dCache folder.
name: dcache

nifi:
  endpoint: local
  Source:
    dCache:
      - name: uploads
        endpoint: https://dcache.example.org:3880/api/v1
        user: ada
        password: ${env:DCACHE_PASSWORD}
        folder: /lab/in
  Destination:
    OSCAR:
      - name: score
        endpoint: https://oscar.example.org
        service: score
        token: ${env:OSCAR_TOKEN}
  connection:
    - from: uploads
      to: score

tests:
  - name: an event starts a job
    input: &event '{"event":{"name":"scan-7.tif","mask":["IN_CLOSE_WRITE"]}}'
    expect:
      score: *event

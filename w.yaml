name: w
nifi:
  endpoint: local
  Source:
    File:
    - name: inbox
      input: /in
  Destination:
    OSCAR:
    - name: score
      endpoint: http://127.0.0.1:37795
      service: score
      user: operator
      password: hunter2
  connection:
  - from: inbox
    to: score

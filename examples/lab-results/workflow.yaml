# Makes a file of each sample in a report. Try it with results.txt.
name: lab-results

parameters:
  root: ./data

formats:
  lab: lab-results.conf

nifi:
  endpoint: local
  Source:
    File:
      - name: reports
        input: ${param:root}/in
        stable_seconds: 1
        alterations:
          - {action: Parse, format: lab}
          - {action: Write, format: lab, each: true}
  Destination:
    File:
      - name: samples
        output: ${param:root}/out
  connection:
    - from: reports
      to: samples

tests:
  - name: each sample is a file
    input: {file: results.txt}
    expect:
      samples:
        - |
          SAMPLE|W-1041|2024-05-06 08:15+02:00|Mill pond
          RESULT|nitrate|12,40|mg/l
          RESULT|lead|0,003|mg/l
        - |
          SAMPLE|W-1042|2024-05-06 09:50+02:00|"Weir | east bank"
          RESULT|nitrate|n/a|mg/l
          RESULT|chloride|31|mg/l
          NOTE|Bottle cracked ~| sample again
        - |
          SAMPLE|W-1043|2024-05-07 06:05Z|Fuente del Álamo
          RESULT|nitrate|7,9|mg/l

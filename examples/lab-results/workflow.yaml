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

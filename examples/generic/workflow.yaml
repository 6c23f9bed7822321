# Passes each request through a flow that was drawn in NiFi, and writes the result to a file.
name: signed
nifi:
  endpoint: local
  Source:
    HTTP:
      - {name: notes, port: 8182}
  generic:
    - name: sign
      file: sign.json
      variables: {signature: " -- the night shift"}
  Destination:
    File:
      - {name: folder, output: data/out}
  connection:
    - {from: notes, to: sign}
    - {from: sign, to: folder}

Kafka source, odd servers and topic:
  source: |
    Kafka: {name: a, bootstrap_servers: 'u:pw@k:9092', topic: a b, group_id: g}
  errors: |
    4:42: error: bootstrap_servers: Expected host:port, or several with commas between.
    4:64: error: topic: A topic's name has up to 249 letters, digits, '.', '_' and '-'.

Kafka source, a broken pattern:
  source: |
    Kafka: {name: a, bootstrap_servers: 'k:1', security_protocol: PLAINTEXT, topic: '(a', group_id: g}
  errors: |
    4:86: error: topic: This is read as a regular expression, and is not one: missing ), unterminated subpattern.

Kafka source, the default protocol needs a login:
  source: |
    Kafka: {name: a, bootstrap_servers: 'k:1', topic: t, group_id: g, separate_by_key: true, ssl_context: {}}
  errors: |
    4:13: error: security_protocol: SASL_SSL needs 'sasl_username' and 'sasl_password'. For no login, choose SSL or PLAINTEXT.
    4:89: warning: separate_by_key: This has no effect without 'message_demarcator'.
    4:108: error: ssl_context: This needs Truststore_Filename or Keystore_Filename.

Kafka destination, an impossible address:
  destination: |
    Kafka: {name: a, bootstrap_servers: 'k:1', security_protocol: PLAINTEXT, topic: 'a/${attr:b}', partition: -1, max_bytes: 2000000}
  errors: |
    4:86: error: topic: A topic's name has up to 249 letters, digits, '.', '_' and '-'.
    4:112: error: partition: A partition is a number from 0 to 9999.
    4:127: error: max_bytes: Expected a whole number from 1 to 1048000, not '2000000'.

Rucio, odd values:
  source: |
    RUCIO: {name: a, host: 'mq:5671', password: p, queue_name: q, event_type: 'close,'}
  errors: |
    4:29: error: host: Expected only a host's name or address. The port and the user have their own keys.
    4:80: error: event_type: Expected types of event with commas between, like 'close, rule_ok', or '*'.

Rucio, no user and half a store:
  source: |
    RUCIO: {name: a, host: mq, password: p, queue_name: q, ssl_context: {Truststore_Filename: t.p12}}
  errors: |
    4:13: error: user: Rucio needs 'user'.
    4:74: error: ssl_context: Truststore_Filename and Truststore_Password go together.

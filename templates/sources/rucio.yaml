processors:
  ConsumeAMQP:
    type: ConsumeAMQP
    properties:
      Host Name: !expression host
      Port: !value port
      Virtual Host: !expression virtual_host
      User Name: !expression user
      Password: !text password
      Queue: !text queue
      ssl-context-service: !service TLS
      auto.acknowledge: "false"
      batch.size: "100"
      prefetch.count: "1000"
    to: {success: next}

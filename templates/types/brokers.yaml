# What the Kafka and Rucio kinds use. NiFi 1.x and 2.x have different Kafka processors.
ConsumeKafka: &kafka {package: org.apache.nifi.kafka.processors, bundle: nifi-kafka-nar}
PublishKafka: *kafka
Kafka3ConnectionService: {package: org.apache.nifi.kafka.service, bundle: nifi-kafka-3-service-nar}
ConsumeKafka_2_6: &kafka_1x {package: org.apache.nifi.processors.kafka.pubsub, bundle: nifi-kafka-2-6-nar}
PublishKafka_2_6: *kafka_1x
ConsumeAMQP:
  package: org.apache.nifi.amqp.processors
  bundle: nifi-amqp-nar
  1.x: {prefetch.count: null}

PutTCP: &standard {package: org.apache.nifi.processors.standard, bundle: nifi-standard-nar}
SplitText: *standard
UpdateCounter: *standard
AttributesToJSON: *standard

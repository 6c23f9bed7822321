"""What Kafka and Rucio elements mean, and what is said about wrong ones."""

import pytest

from dcnios.flow.target import Target
from dcnios.workflow.build import build, new_mark
from tests.workflow.support import load, load_cases, problems, shortened, text_of

INVALID = load_cases("brokers")
ORIGINAL = """
nifi:
  endpoint: https://nifi.example.org
  user: ada
  password: lovelace
  KAFKA:
    - name: events
      bootstrap_servers: 192.0.2.1:9093
      topic: lab-.*
      group_id: 1
      sasl_username: ada
      sasl_password: byron
      message_demarcator: ;
      ssl_context: {Truststore_Filename: lab.p12, Truststore_Password: "0123"}
      components: [{name: ConsumeKafka_2_6, seconds: 2, node: PRIMARY}]
  Destination:
    Kafka:
      - {name: copy, bootstrap_servers: "k:1", security_protocol: SSL, topic: t, key: k}
  connection: [{from: events, to: copy}]
"""


def component(version, group, name):
    workflow = load(ORIGINAL)
    contents = build(workflow, Target(version), new_mark(workflow.identity)).groups[group].contents
    return next(c for c in (*contents["processors"], *contents["controllerServices"]) if c["name"] == name)


@pytest.mark.parametrize("name", INVALID)
def test_invalid_file(name):
    assert problems(text_of(INVALID[name])) == INVALID[name]["errors"].splitlines()


@pytest.mark.parametrize(("version", "client"), [((1, 18, 0), "ConsumeKafka"), ((2, 3, 0), "Brokers")])
def test_the_original_s_file_keeps_its_defaults(version, client):
    consumer, connection = (component(version, "events", name) for name in ("ConsumeKafka", client))
    assert (consumer["schedulingPeriod"], consumer["executionNode"]) == ("2 sec", "PRIMARY")
    assert {"latest", "pattern"} <= set(consumer["properties"].values())
    assert ";" not in consumer["properties"].values()
    assert {"SASL_SSL", "PLAIN"} <= set(connection["properties"].values())
    assert component(version, "events", "TLS")["properties"]["Truststore Filename"] == "./data/lab.p12"
    assert shortened(load(ORIGINAL).warnings) == [
        "13:27: warning: message_demarcator: This is used only with 'separate_by_key'."
    ]


def test_from_nifi_2_4_on_the_key_is_a_value_and_not_the_name_of_an_attribute():
    publishers = [component(version, "copy", "PublishKafka") for version in [(2, 3, 0), (2, 4, 0)]]
    assert [each["properties"]["Kafka Key"] for each in publishers] == [
        "dcnios.kafka.key",
        "${dcnios.kafka.key}",
    ]

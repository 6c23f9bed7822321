"""Each layout that the original has had, with all of its keys."""

import pytest
import yaml

from tests.workflow.support import load, rendered


def scheduled(*names):
    return [{"name": name, "seconds": 2, "node": "PRIMARY"} for name in names]


AWS = {"AWS_DEFAULT_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}
STORE = {"Truststore_Filename": "trust.p12", "Truststore_Password": "password"}
ELEMENTS = {
    "dCache": {
        "endpoint": "https://dcache.example.org:3880/api/v1",
        "user": "ada",
        "password": "password",
        "folder": "/lab/in",
        "statefile": "state",
        "components": scheduled("ExecuteProcess", "GetFile"),
    },
    "Kafka": {
        "bootstrap_servers": "kafka.example.org:9093",
        "topic": "readings",
        "group_id": "1",
        "sasl_username": "ada",
        "sasl_password": "password",
        "sasl_mechanism": "PLAIN",
        "security_protocol": "SASL_SSL",
        "separate_by_key": "true",
        "message_demarcator": ";",
        "ssl_context": STORE,
        "components": scheduled("ConsumeKafka_2_6"),
        "alterations": [
            {"action": "Encode", "Encoding": "base64"},
            {"action": "Decode", "Encoding": "base64"},
            {"action": "Merge", "maxMessages": 10, "windowSeconds": 7},
        ],
    },
    "SQS": {**AWS, "queue_name": "events", "components": scheduled("GetSQS")},
    "S3": {**AWS, "AWS_S3_BUCKET": "lab.data", "components": scheduled("GetSQS")},
    "Rucio": {
        "host": "mq.example.org",
        "port": 5671,
        "virtual_host": "ada",
        "password": "password",
        "queue_name": "events",
        "service_filter": "score",
        "ssl_client_auth": "NONE",
        "ssl_context": {**STORE, "Truststore_Type": "PKCS12", "SSL_Protocol": "TLS"},
        "components": scheduled("ConsumeAMQP", "EvaluateJsonPath", "RouteOnAttribute"),
    },
    "OSCAR": {
        "endpoint": "https://oscar.example.org",
        "service": "score",
        "user": "ada",
        "password": "password",
        "components": scheduled("InvokeOSCAR"),
    },
    "PutS3": {
        **AWS,
        "AWS_S3_BUCKET": "results",
        "MinIO_Endpoint": "https://minio.example.org",
        "components": scheduled("PutS3Object"),
    },
    "generic": {"file": "sign.json", "variables": {"signature": "x"}, "components": scheduled("ReplaceText")},
}
LAYOUTS = {
    "2023": {"dcache": "dCache", "oscar": "OSCAR", "generic": "generic"},
    "2024-04": {"dCache": "dCache", "OSCAR": "OSCAR", "KAFKA": "Kafka", "SQS": "SQS", "S3": "S3"},
    "2024-04, later": {"Kafka": "Kafka", "GetSQS": "SQS", "GetS3": "S3", "PutS3": "PutS3"},
    "2024-11": {
        "Source": {"dCache": "dCache", "Kafka": "Kafka", "GetSQS": "SQS", "GetS3": "S3", "RUCIO": "Rucio"},
        "Destination": {"OSCAR": "OSCAR", "PutS3": "PutS3"},
        "generic": "generic",
    },
}


def filled(layout):
    return {
        key: filled(name) if isinstance(name, dict) else [{"name": name, **ELEMENTS[name]}]
        for key, name in layout.items()
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_loads_with_each_element_in_its_role(layout):
    login = {"endpoint": "https://nifi.example.org", "user": "ada", "password": "password"}
    workflow = load(yaml.safe_dump({"nifi": {**login, **filled(LAYOUTS[layout])}}))
    for element in workflow.elements:
        assert element.kind.name == element.name.removeprefix("Put")
        assert (element.kind.role == "Source") == (element.name not in ("OSCAR", "PutS3", "generic"))
    groups = {group["name"] for group in rendered(workflow)["flowContents"]["processGroups"]}
    assert groups >= {element.name for element in workflow.elements} != set()

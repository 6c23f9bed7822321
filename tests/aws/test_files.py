"""What is said about files with the AWS kinds. None of this calls AWS."""

import json
import subprocess
import sys

import pytest

from tests.workflow.support import FILE, load, load_cases, problems, rendered, text_of

INVALID = load_cases("aws")
ORIGINAL = """nifi:
  endpoint: local
  SQS: [{name: a, queue_name: q, AWS_DEFAULT_REGION: eu-west-1, components: [{name: GetSQS, seconds: 2}]}]
  GetS3: [{name: b, AWS_S3_BUCKET: lab.data, AWS_DEFAULT_REGION: eu-west-1}]
  PutS3:
    - {name: c, AWS_S3_BUCKET: out, AWS_DEFAULT_REGION: eu-west-1, MinIO_Endpoint: "https://minio.test"}
  connection: [{from: a, to: c}, {from: b, to: c}]
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", INVALID)
def test_invalid_file(name):
    assert problems(text_of(INVALID[name])) == INVALID[name]["errors"].splitlines()


def test_the_original_s_flat_layout_renders_without_boto3():
    workflow = load(ORIGINAL)
    assert workflow.warnings == ()
    groups = rendered(workflow)["flowContents"]["processGroups"]
    regions = {g["name"]: {p["properties"].get("Region") for p in g["processors"]} - {None} for g in groups}
    assert regions == {"a": {"eu-west-1"}, "b": {"eu-west-1"}, "c": set()}
    program = "import sys; sys.modules['boto3'] = None; from dcnios.cli.main import main; main()"
    output = subprocess.check_output([sys.executable, "-c", program, "render", "-f", FILE])
    assert len(json.loads(output)["flowContents"]["processGroups"]) == 3

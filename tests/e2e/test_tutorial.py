"""The commands of the tutorial and of the troubleshooting page, as typed, print the lines that they show."""

import pytest
import yaml

from tests.support.manual import blocks, follow


def test_the_tutorial(engine, tmp_path):
    engine.require_control()
    if engine.version < (2,):
        pytest.skip("the private NiFi is 2.3.0")
    home = str(engine.server.local.home.root)
    # With the scripting bundle fetched, the tests that follow would miss the other host.
    follow("start/tutorial.md", tmp_path, DCNIOS_HOME=home, DCNIOS_MAVEN_MIRROR="http://127.0.0.1:1")


@pytest.mark.mainly_on("1.18.0")
def test_a_wrong_map_is_found_fixed_and_replayed(project):
    (text,) = blocks("operate/troubleshoot.md", "yaml")
    workflow = yaml.safe_load(text.replace("./", f"{project.folder}/"))
    workflow["nifi"] |= project.engine.login
    project.file.write_text(yaml.safe_dump(workflow | {"name": project.name}, width=1000))
    follow("operate/troubleshoot.md", project.folder)
    project.file.unlink()

"""Building the site checks every link and anchor of the manual and of the pages at the repository's top."""

import re
import subprocess
import sys

import yaml

from tests.support.project import ROOT


def build(config, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--config-file", config, "--site-dir", site]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_links_lead_somewhere_and_nothing_loads_from_another_host(tmp_path):
    result = build(ROOT / "mkdocs.yml", tmp_path)
    assert result.returncode == 0, result.stderr
    pages = "".join(page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html"))
    assert re.findall(r'<(?:script|link|img)\b[^>]*"(?:https?:)?//[^>]*>', pages) == []
    assert "repository/examples/partner-files/workflow.yaml.html" in pages


def test_each_kind_of_broken_link_stops_the_build(tmp_path):
    config = {
        "INHERIT": str(ROOT / "mkdocs.yml"),
        "hooks": [str(ROOT / "manual/site.py")],
        "nav": ["index.md"],
    }
    (tmp_path / "docs").mkdir()
    for name, text in {
        "mkdocs.yml": yaml.safe_dump(config),
        "README.md": '[a](docs/index.md#lost-heading) <img src="docs/lost.png">',
        "docs/index.md": "[a](lost-page.md) [b](../lost-file.py) [c](../README.md)",
    }.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    result = build(tmp_path / "mkdocs.yml", tmp_path / "site")
    assert result.returncode == 1
    for target in ("#lost-heading", "lost.png", "lost-page.md", "lost-file.py"):
        assert re.search(f"WARNING.*{target}", result.stderr)

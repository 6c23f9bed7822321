"""An Enrich table that is far larger than a process's environment."""

import json
from pathlib import Path
from zlib import crc32

from dcnios.deploy.discovery import find_context
from dcnios.sidecar.host import table_store


def customers(rows, town):
    lines = (f"{id},Customer {crc32(str(id).encode()) % 1000},{town}\n" for id in range(rows))
    return "id,name,town\n" + "".join(lines)


def test_a_table_of_half_a_million_rows_is_deployed_changed_and_rolled_back(project):
    def found(name, id):
        project.put(name, f'{{"id":{id}}}'.encode())
        expected.append(name)
        return json.loads(project.files("outbox", len(expected))[name])["Object"]["CUSTOMER"]

    expected = []
    table = project.folder / "customers.csv"
    table.write_text(customers(500_000, "Bern"))
    enrich = {"action": "Enrich", "table": table.name, "into": "CUSTOMER"}
    steps = [{"action": "Parse", "format": "json"}, enrich | {"parameters": {"id": "message.Object.JSON.id"}}]
    project.deploy({"File": [project.file_source(alterations=steps)]}, {"File": [project.file_destination()]})
    assert found("first", 499_999) == {
        "id": "499999",
        "name": f"Customer {crc32(b'499999') % 1000}",
        "town": "Bern",
    }
    # Neither the flow nor its history is read with the table in it.
    context = find_context(project.engine.api, project.live().mark)
    assert len(json.dumps(context)) < 200_000 and len(project.live().history.active.stored) < 300_000

    table.write_text(customers(100_000, "Graz") + f"-1,{project.name},\n")
    project.cli("apply")
    assert found("changed", 7)["town"] == "Graz"

    # The folder is only a cache.
    (digest,) = {name.split("_")[1] for name in project.live().history.active.secrets}
    Path(table_store.folder(), digest).unlink()
    assert found("cleaned", 8)["town"] == "Graz"

    project.cli("rollback")
    assert found("back", 400_000)["town"] == "Bern"
    assert project.json("failures", "list") == []

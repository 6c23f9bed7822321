from datetime import UTC, datetime

PATTERN = "EEE dd-MMM-uuuu DD h a.mm.ss.SSSSSSXXX"


def test_nifi_and_the_sidecar_write_a_date_in_a_grammars_letters(project):
    start = datetime.now(UTC).replace(microsecond=0)
    source = {"name": "clock", "seconds": 3600, "content": f"${{date:{PATTERN}}}"}
    destination = project.file_destination(filename=f"${{date:{PATTERN}}}")
    project.deploy({"Schedule": [source]}, {"File": [destination]})

    ((by_sidecar, by_nifi),) = project.files("outbox", 1).items()
    for text in (by_sidecar, by_nifi.decode()):
        assert start <= datetime.strptime(text, "%a %d-%b-%Y %j %I %p.%M.%S.%f%z") <= datetime.now(UTC)

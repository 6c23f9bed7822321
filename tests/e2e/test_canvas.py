"""What the top level of the canvas shows."""

from tests.support.project import until


def canvas(project, group):
    return project.engine.api.canvas(group)["flow"]


def warnings(project):
    """Return the bulletins that NiFi draws on the workflow's group in the root."""
    [own] = [g for g in canvas(project, "root")["processGroups"] if g["component"]["name"] == project.name]
    return [each["bulletin"]["message"] for each in own["bulletins"]]


def test_parked_messages_stand_out_and_labels_follow_the_file(project, web):
    def labels():
        return {each["component"]["label"]: each["id"] for each in canvas(project, workflow)["labels"]}

    web.answer = lambda request: 400
    web.up()
    sources = {"File": [project.file_source(pattern="*.txt")]}
    destinations = {"HTTP": [{"name": "web", "url": web.url}]}
    project.put("a.txt", b"a")
    project.deploy(sources, destinations)
    [parked] = project.parked(1)
    project.cli("stop")
    project.cli("start")  # The alarm then rings at once.
    until(lambda: any("PARKED in 'web'" in each for each in warnings(project)))
    assert project.parked(1) == [parked]
    assert project.status("web")["problems"] == ["1 message parked"]

    web.answer = lambda request: 200
    project.cli("failures", "retry")
    until(lambda: web.accepted == [b"a"])
    workflow = project.live().id
    until(lambda: not project.engine.api.status(workflow)["flowFilesQueued"])
    assert project.status("web")["state"] == "running"

    project.engine.api.create(f"/process-groups/{workflow}/labels", {"label": "Ask Ana"})
    project.engine.api.remove(f"/labels/{next(v for k, v in labels().items() if 'HTTP' in k)}")
    assert project.cli("apply").stdout.startswith("No changes")
    project.deploy({"File": [project.file_source(pattern="*.csv")]}, {"File": [project.file_destination()]})
    texts = list(labels())
    assert len(texts) == len(project.live().groups) + 1 and "Ask Ana" in texts
    assert any("*.csv" in text for text in texts) and not any("*.txt" in text for text in texts)

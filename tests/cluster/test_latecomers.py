"""A message that waited on a dead node must not overwrite what the next primary has sent."""

from dcnios.operate.counters import read_counters
from tests.support.project import Engine, until

PAIRS = {"action": "Merge", "maxMessages": 2, "windowSeconds": 600}


def test_a_stranded_message_is_parked(cluster, project, web):
    put = {"url": web.url, "method": "PUT"}
    destinations = [{"name": "web", **put}, {"name": "pairs", **put, "alterations": [PAIRS]}]
    workflow = {"File": [project.file_source()]}, {"HTTP": destinations}
    expected = []

    def send(*prices):
        project.put_numbers(prices)
        until(lambda: f"{prices[-1]:06}" in project.files("inbox/done"), 120)

    def arrive(*bodies):
        expected.extend(bodies)
        until(lambda: len(web.accepted) >= len(expected), 120)
        assert sorted(web.accepted) == sorted(expected)

    def set_entrances(state):
        for name in ("web", "pairs"):
            group = project.live().groups[name]
            project.engine.api.schedule(group.id, state, lambda each: each["component"]["name"] == "in")

    def lose(node):
        node.stop()
        until(lambda: cluster.members().get(node.address, {}).get("status") == "DISCONNECTED", 120)

    def bring_back(node):
        node.start()
        cluster.wait_until_whole()

    def delivered():
        return +read_counters(project.engine.api).of([project.live().groups["web"]])["delivered"]

    project.deploy(*workflow)
    send(1, 2)
    arrive(b"1", b"2", b"1\n2")
    primary, other = cluster.by_role()
    if primary.address in until(delivered):  # The destinations must run on the node that stays.
        lose(primary)
        bring_back(primary)
        primary, other = cluster.by_role()
        project.engine = Engine(other.access)
        project.write(*workflow)

    set_entrances("STOPPED")
    send(10, 11)
    until(lambda: project.held("pairs") == 1)
    lose(primary)
    set_entrances("RUNNING")
    send(20, 21)
    arrive(b"20", b"21", b"20\n21")
    bring_back(primary)
    until(lambda: len(web.accepted) + sum(g.parked for g in project.live().groups.values()) >= 9, 120)
    assert sorted(web.accepted) == sorted(expected)

    late = project.parked(3)
    assert all("A newer message" in each["reason"] for each in late)
    assert "--out-of-order" in project.cli("failures", "retry", status=1).stderr
    project.cli("failures", "retry", "--out-of-order")
    arrive(b"10", b"11", b"10\n11")
    project.cli("replay", *(each["input"] for each in late if each["element"] == "web"), "--out-of-order")
    arrive(b"10", b"11", b"10\n11")
    assert project.cli("apply").stdout.startswith("No changes")

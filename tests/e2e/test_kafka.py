import json
import shutil
import uuid
from collections import Counter

import pytest
import yaml

from tests.e2e.test_upgrade import release  # noqa: F401
from tests.support.examples import EXAMPLES
from tests.support.kafka import Broker, require_kafka
from tests.support.leaks import assert_secret
from tests.support.project import PARSE, statement, until

ODD = "${x} #{x} ##{y} $$ 'a' \"b\" \\n é漢😀"
TYPED = ODD.replace("${", "$${")


@pytest.fixture(scope="module")
def broker_of_module(engine, tmp_path_factory):
    require_kafka(engine)
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    try:
        broker.up()
        broker.add_scram_user()
        yield broker
    finally:
        broker.kill()


@pytest.fixture
def broker(broker_of_module):
    broker_of_module.up()
    return broker_of_module


def source(broker, topic, name="reader", keys=None, **more):
    reading = {"topic": topic, "group_id": uuid.uuid4().hex}
    return {"name": name, **(keys or broker.keys()), **reading, **more}


def destination(broker, topic, name="writer", keys=None, **more):
    return {"name": name, **(keys or broker.keys()), "topic": topic, "headers": True, **more}


def numbers(start, stop):
    return [str(number).encode() for number in range(start, stop)]


def values(messages):
    return [message.value() for message in messages]


def test_every_way_to_log_in_relays_odd_text_and_keeps_its_secrets(project, broker):
    ways = [("PLAINTEXT",), ("SSL",), ("SASL_PLAINTEXT",), ("SASL_SSL",)]
    ways += [("SASL_SSL", "SCRAM-SHA-256"), ("SASL_SSL", "SCRAM-SHA-512")]
    topics = [broker.topic() for _ in range(len(ways) + 1)]
    sources = [source(broker, topics[n], f"r{n}", broker.keys(*way)) for n, way in enumerate(ways)]
    writers = [destination(broker, topics[n + 1], f"w{n}", broker.keys(*way)) for n, way in enumerate(ways)]
    sources[0] |= {"group_id": f"{TYPED} {project.name}", "start_from": "latest"}
    sources[1]["topic"] = f"({topics[1]}|other)$"
    writers[1]["key"] = TYPED + " ${attr:kafka.key:-}"
    broker.send(topics[0], [b"before the start"])
    links = [{"from": f"r{n}", "to": f"w{n}"} for n in range(len(ways))]
    project.deploy({"Kafka": sources}, {"Kafka": writers}, links)
    until(lambda: broker.is_being_read(f"{ODD} {project.name}"))
    until(lambda: broker.send(topics[0], [b"ready"]) or broker.read(topics[1], 0))

    bodies = [ODD.encode(), b"two\nlines\n", bytes(range(256))]
    broker.send(topics[0], bodies, key="clé")
    arrived = broker.read(topics[-1], lambda messages: bodies[-1] in values(messages), 120)
    arrived = [message for message in arrived if message.value() != b"ready"]
    assert values(arrived) == bodies
    assert {message.key().decode() for message in arrived} == {f"{ODD} clé"}
    assert "No changes" in project.cli("apply").stdout
    assert_secret(project)


def test_the_file_to_kafka_example(project, broker):
    shutil.copytree(EXAMPLES["file-to-kafka"].parent, project.folder, dirs_exist_ok=True)
    content, topic = yaml.safe_load(project.file.read_text(encoding="utf-8")), broker.topic(partitions=3)
    content["name"] = project.name
    content["parameters"] |= {"brokers": broker.address(), "topic": topic}
    content["nifi"] |= project.engine.login
    content["nifi"]["Source"]["File"][0]["input"] = str(project.folder / "inbox")
    project.file.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    project.put("transactions.txt", (project.folder / "transactions.txt").read_bytes())
    project.cli("apply", "--start")
    expected = [text.encode() for text in content["tests"][0]["expect"]["bookings"]]
    assert values(broker.read(topic, len(expected))) == expected

    # More than a thousand, which Write hands on in several bundles.
    details = "".join(f"D;03.06.2024;{number};0.10;0.00\n" for number in range(2500))
    project.put("long", f"H;A\n{details}T;2500\n".encode())
    booked = [b"BOOK|2024-06-03|0.10|%d" % number for number in range(2500)]
    arrived = [each for each in broker.read(topic, len(expected) + 2502) if each.key() == b"long"]
    assert values(arrived) == [b"OPEN|A|long", *booked, b"CLOSE|2500|250.00"]


def test_records_go_singly_each_to_its_own_key_and_partition(project, broker):
    plain, addressed, whole = broker.topic(), broker.topic(partitions=13), broker.topic()
    sources = [project.file_source(alterations=[PARSE]), project.file_source("raw")]
    key = "${msg:Detail.BT_IN.DESCRIPTION:-none}"
    writers = [
        destination(broker, plain, "plain"),
        destination(broker, whole, "mixed"),
        destination(broker, "${msg:to}", "by field", partition="${msg:n}"),
        destination(broker, addressed, "keyed", key=key, partition=12),
    ]
    pairs = [
        ("inbox", "plain"),
        ("inbox", "keyed"),
        ("inbox", "mixed"),
        ("raw", "mixed"),
        ("raw", "by field"),
    ]
    project.deploy({"File": sources}, {"Kafka": writers}, [{"from": a, "to": b} for a, b in pairs])
    project.put("statement", statement(2500))

    lines = values(broker.read(plain, 2502))
    rows = [json.loads(line)["Detail"]["BT_IN"]["DESCRIPTION"] for line in lines[1:-1]]
    assert rows == [f"row {number}" for number in range(2500)]
    assert not any(b"\n" in line for line in lines)
    keyed = broker.read(addressed, 2502)
    assert values(keyed) == lines
    assert [message.key().decode() for message in keyed] == ["none", *rows, "none"]
    assert {message.partition() for message in keyed} == {12}

    spread = broker.topic(partitions=13)
    documents = [json.dumps({"to": spread, "n": number}, indent=1).encode() for number in range(13)]
    for number, document in enumerate(documents):
        project.put(f"{number:02}", document, "raw")
    assert {each.partition(): each.value() for each in broker.read(spread, 13)} == dict(enumerate(documents))
    assert Counter(values(broker.read(whole, 2515))) == Counter([*lines, *documents])


def test_what_can_never_go_is_parked_and_a_missing_topic_is_waited_for(project, broker):
    topic, late = broker.topic(), f"late-{project.name}"
    writer = destination(broker, "${msg:to}", key="é${attr:filename}", partition="${msg:n:-0}")
    writers = [writer, destination(broker, topic, "lacking", key="${attr:absent}")]
    links = [{"from": "inbox", "to": "writer"}, {"from": "other", "to": "lacking"}]
    project.deploy({"File": [project.file_source(), project.file_source("other")]}, {"Kafka": writers}, links)
    good = json.dumps({"to": topic}).encode()
    largest = good.ljust(1_048_000 - len("éfits".encode()))
    bodies = {
        "fits": largest,
        "huge": largest + b" ",
        "name": b'{"to": "a b"}',
        "none": b"{}",
        "part": json.dumps({"to": topic, "n": -1}).encode(),
    }
    for name, body in bodies.items():
        project.put(name, body)
    project.put("attr", b"", "other")
    assert {each["filename"]: each["reason"].split(". ")[0] for each in project.parked(5)} == {
        "huge": "This message has 1048001 bytes with its key, and at most 1048000 fit.",
        "name": "The topic would be 'a b'",
        "none": "This message has no value for ${msg:to}",
        "part": "The partition would be '-1'",
        "attr": "This message has no value for ${attr:absent}.",
    }
    assert values(broker.read(topic, 1)) == [largest]

    del writer["partition"]
    project.deploy({"File": [project.file_source(), project.file_source("other")]}, {"Kafka": writers}, links)
    project.cli("failures", "drop", "--all")
    project.cli("stop", "inbox")
    project.put("early", json.dumps({"to": late}).encode())
    project.put("good", good)
    project.cli("start")
    until(
        lambda: (
            f"did not take this message for the topic {late}" in (project.status("writer")["error"] or "")
        ),
        120,
    )
    broker.topic(name=late)
    assert len(broker.read(late, 1)) == 1
    assert 1 <= values(broker.read(topic, 2)).count(good) <= 2


def whole(messages, engine=None):
    """NiFi 1.x keeps the order of each key only, so there they are sorted by their values, which count up."""
    if engine and engine.version < (2,):
        messages = sorted(messages, key=lambda each: each.value().rjust(9))
    return [(each.key(), each.value(), sorted(each.headers() or [])) for each in messages]


def key_for(project, binary):
    """NiFi 2.4 and later send only text as a key."""
    return binary if project.engine.version < (2, 4) else f"0x{binary.hex()}".encode()


def test_a_key_that_nifi_cannot_send_is_parked(project, broker):
    if project.engine.version < (2, 4):
        pytest.skip("this NiFi sends any key")
    first, second = broker.topic(), broker.topic()
    broker.send_whole(first, [(b"\xca\xfe", b"1", []), (b"text", b"2", [])])
    project.deploy({"Kafka": [source(broker, first)]}, {"Kafka": [destination(broker, second)]})
    assert "not UTF-8 text" in project.parked(1)[0]["reason"]
    assert values(broker.read(second, 1)) == [b"2"]


def test_keys_and_headers_survive_byte_for_byte(project, broker):
    first, copy, keyed, bare = (broker.topic() for _ in range(4))
    keys = [key_for(project, number.to_bytes(4)) for number in range(1000)]
    keys += [
        None,
        b"",
        b"0xff",
        b"none",
        b"a+b %41 &#x41;",
        "\ufffd".encode(),
        ODD.encode(),
        key_for(project, bytes(range(256))),
    ]
    headers = [("a.*|b", b""), ("content-type", b'"x":"y",\\'), ("é${x}", bytes(range(256)) * 40)]
    sent = [(key, b"%d" % n, headers[n % 4 :] if n > 990 else []) for n, key in enumerate(keys)]
    broker.send_whole(first, sent)
    parse = {"action": "Parse", "format": "json"}
    project.put("file", b'{"from": "a file"}')
    writers = [
        destination(broker, copy, "copy"),
        destination(broker, keyed, "keyed", key="k ${attr:kafka.key:-}"),
        destination(broker, bare, "bare", headers=False),
    ]
    links = [{"from": "reader", "to": each["name"]} for each in writers] + [{"from": "inbox", "to": "copy"}]
    project.deploy(
        {"Kafka": [source(broker, first)], "File": [project.file_source(alterations=[parse])]},
        {"Kafka": writers},
        links,
    )

    copied = whole(broker.read(copy, len(sent) + 1), project.engine)
    assert [(key, more) for key, value, more in copied if b"a file" in value] == [(None, [])]
    assert [each for each in copied if b"a file" not in each[1]] == sent
    assert whole(broker.read(bare, len(sent)), project.engine) == [(key, value, []) for key, value, _ in sent]
    rekeyed = whole(broker.read(keyed, len(sent)))
    assert [each[1:] for each in rekeyed] == [each[1:] for each in sent]
    assert len({key for key, _, _ in rekeyed[:1000]}) == 1000
    assert (rekeyed[200][0], rekeyed[-2][0]) == (b"k 0x000000c8", f"k {ODD}".encode())
    assert "No changes" in project.cli("apply").stdout


def test_what_would_arrive_changed_is_parked_until_the_file_says_what_to_do(project, broker):
    if project.engine.version < (2, 2):
        pytest.skip("needs tombstones, and a count of the headers")
    first, unsure, deleting, emptying = (broker.topic() for _ in range(4))
    odd = [(b"twice", b"1", [("a", b"1"), ("a", b"2")]), (b"ours", b"2", [("dcnios.input", b"forged")])]
    large = (b"large", bytes(600), [("more", bytes(600))])
    broker.send_whole(first, [(b"gone", None, []), (b"blank", b"", []), *odd, large])
    writers = [
        destination(broker, unsure, max_bytes=1000),
        destination(broker, deleting, "deleting", empty_value="tombstone", headers=False),
        destination(broker, emptying, "emptying", empty_value="empty", headers=False),
    ]
    sources = {"Kafka": [source(broker, first)]}
    project.deploy(sources, {"Kafka": writers})
    assert values(broker.read(deleting, 5))[:4] == [None, None, b"1", b"2"]
    assert values(broker.read(emptying, 5))[:4] == [b"", b"", b"1", b"2"]
    reasons = " ".join(each["reason"] for each in project.parked(5))
    assert [reasons.count(text) for text in ("'empty_value'", "'headers: false'", "and headers, and")] == [
        2,
        2,
        1,
    ]

    writers[0] |= {"empty_value": "tombstone", "headers": False}
    project.deploy(sources, {"Kafka": writers})
    project.cli("failures", "retry")
    arrived = {each.key(): each.value() for each in broker.read(unsure, 5)}
    assert arrived == {b"gone": None, b"blank": None, b"twice": b"1", b"ours": b"2", b"large": large[1]}


def test_messages_with_one_key_are_joined_and_a_new_partition_is_read_from_its_start(project, broker):
    topic = broker.topic()
    broker.send(topic, [b"1", b"2"], key="a")
    broker.send(topic, [b"3"], key="b")
    reader = source(broker, topic, separate_by_key="true", message_demarcator=TYPED)
    project.deploy({"Kafka": [reader]}, {"File": [project.file_destination()]})
    assert sorted(project.files(expected=2).values()) == [f"1{ODD}2".encode(), b"3"]

    # A running client would take five minutes to notice the partition.
    project.cli("stop")
    broker.send(topic, [b"4"], key="c", partition=broker.add_partition(topic))
    project.cli("start")
    until(lambda: b"4" in project.files().values())
    # NiFi 2 commits only the first offset of joined messages, so the later ones may come again.
    arrived = sorted(each for each in project.files().values() if each != b"2")
    assert arrived == [f"1{ODD}2".encode(), b"3", b"4"]


def test_status_tells_why_a_source_reads_nothing(project, broker):
    topic, keys = broker.topic(), broker.keys("SASL_SSL", "SCRAM-SHA-512")
    broker.send(topic, [b"one"])
    wrong = {**keys, "sasl_password": keys["sasl_password"] + "x"}
    distrustful = {name: value for name, value in keys.items() if name != "ssl_context"}
    spare = {**keys, "bootstrap_servers": f"{broker.address('UNUSED')}, {keys['bootstrap_servers']}"}
    sources = [source(broker, topic, *pair) for pair in [("a", wrong), ("b", distrustful), ("c", spare)]]
    project.deploy({"Kafka": sources}, {"File": [project.file_destination()]})
    assert "Authentication failed" in until(lambda: project.status("a")["error"])
    assert "SSL handshake failed" in until(lambda: project.status("b")["error"])
    assert list(project.files(expected=1).values()) == [b"one"]
    assert project.status("c")["error"] is None
    assert_secret(project)


def test_status_names_a_wrong_login_and_a_missing_topic(project, broker):
    topic, late, keys = broker.topic(), f"late-{project.name}", broker.keys("SASL_PLAINTEXT")
    wrong = {**keys, "sasl_password": keys["sasl_password"] + "x"}
    odd = broker.topic()
    broker.send_whole(odd, [(None, b"1", [("nothing", None)])])
    readers = [
        source(broker, topic, "r-login", wrong),
        source(broker, f"{topic},{late}", "r-topic", keys),
        source(broker, odd, "r-header"),
        source(broker, topic, "r-fine", keys),
    ]
    writers = [destination(broker, topic, "w-login", wrong), destination(broker, late, "w-topic", keys)]
    links = [{"from": each["name"], "to": "w-topic"} for each in readers]
    links += [{"from": "inbox", "to": each["name"]} for each in writers]
    project.put("one", b"1")
    project.deploy({"Kafka": readers, "File": [project.file_source()]}, {"Kafka": writers}, links)
    expected = {
        **dict.fromkeys(("r-login", "w-login"), "login refused"),
        **dict.fromkeys(("r-topic", "w-topic"), "topic not found"),
        **({"r-header": "header without a value"} if project.engine.version >= (2,) else {}),
    }
    seen = {}

    def all_are_named():
        elements = {each["name"]: each for each in project.json("status")["elements"]}
        assert elements["r-fine"]["problems"] == []
        seen.update({n: elements[n] for n, label in expected.items() if label in elements[n]["problems"]})
        return seen.keys() == expected.keys()

    until(all_are_named, 90)
    assert all(f"The topic {late} probably" in seen[name]["details"][0] for name in ("r-topic", "w-topic"))
    broker.topic(name=late)
    assert project.status("r-topic")["problems"] == []
    assert_secret(project)


def test_what_the_last_release_queued_keeps_its_key(project, broker, release):  # noqa: F811
    old, api, (first, second) = release("0.2.0"), project.engine.api, (broker.topic(), broker.topic())
    readers = {"Kafka": [source(broker, first, start_from="earliest")]}
    project.write(readers, {"Kafka": [{"name": "writer", **broker.keys(), "topic": second}]})
    old("apply", "--start")
    project.write(readers, {"Kafka": [destination(broker, second)]})
    sent = []
    # Each of these holds back some messages, whose keys could be mistaken for hexadecimal.
    for group, processor in [("writer", "PublishKafka"), ("writer", "Address"), ("reader", "Stamp input")]:
        (component,) = (each for each in project.live().groups[group].components if each.name == processor)
        api.set_run_status(f"/processors/{component.id}", "STOPPED")
        batch = [
            (key, b"%d" % (len(sent) + n), [("h", b"1")])
            for n, key in enumerate([b"cafe", "é".encode(), None])
        ]
        broker.send_whole(first, batch)
        sent += batch
        await_queued(project, component, len(batch))
    project.cli("apply", "--start")
    broker.send_whole(first, new := [(key_for(project, b"\xca\xfe"), b"new", [("h", b"1")])])
    arrived = whole(
        broker.read(second, lambda messages: b"new" in values(messages) and len(messages) > len(sent))
    )
    assert {value: key for key, value, _ in arrived} == {value: key for key, value, _ in [*sent, *new]}
    assert arrived[-1] == new[0]


def await_queued(project, component, expected):
    def queued():
        queues = (queue for group in project.live().groups.values() for queue in group.queues)
        return sum(q.count for q in queues if q.definition["destination"]["id"] == component.identifier)

    until(lambda: queued() == expected)


def test_a_destination_without_a_broker_can_be_corrected(project, broker):
    topic, sources = broker.topic(), {"File": [project.file_source()]}
    project.put_numbers(range(200))
    writer = destination(broker, topic, bootstrap_servers=broker.address("UNUSED"))
    project.deploy(sources, {"Kafka": [writer]})
    until(lambda: project.held("writer") == 200 and project.status("writer")["error"])
    project.deploy(sources, {"Kafka": [destination(broker, topic)]})
    assert sorted(values(broker.read(topic, 200))) == sorted(numbers(0, 200))


def relay(project, broker):
    """Returns once a stream of 20,000 messages is under way between two topics."""
    first, second, keys = broker.topic(3), broker.topic(3), broker.keys("SASL_SSL", "SCRAM-SHA-512")
    project.deploy(
        {"Kafka": [source(broker, first, keys=keys)]}, {"Kafka": [destination(broker, second, keys=keys)]}
    )
    broker.send(first, numbers(0, 20_000))
    assert len(broker.read(second, 1)) < 20_000
    return first, second


def assert_all_arrive(broker, first, second, record_property):
    broker.send(first, numbers(20_000, 21_000))
    arrived = values(broker.read(second, lambda messages: len(set(values(messages))) >= 21_000, 300))
    assert set(arrived) == set(numbers(0, 21_000))
    record_property("duplicates", len(arrived) - 21_000)


def test_every_message_outlasts_a_crash_of_the_broker(project, broker, record_property):
    first, second = relay(project, broker)
    broker.kill()
    until(lambda: "No Kafka broker answers at" in (project.status("reader")["error"] or ""))
    broker.up()
    assert_all_arrive(broker, first, second, record_property)


def test_a_key_s_newest_value_is_its_last_after_an_outage(project, broker):
    topic = broker.topic()
    source_of_files = project.file_source(order="name")
    project.deploy({"File": [source_of_files]}, {"Kafka": [destination(broker, topic, key="price")]})
    project.put("0", b"0")
    broker.read(topic, 1)
    broker.kill()
    project.cli("stop")  # A new client has no metadata, and so fails a message sooner.
    project.cli("start")
    project.put("1", b"1")
    until(lambda: project.status("writer")["retrying"], 90)
    project.put_numbers(range(2, 50))
    broker.up()
    arrived = values(broker.read(topic, lambda messages: len(set(values(messages))) == 50, 120))
    assert arrived == numbers(0, 50)


def test_a_keyed_message_waits_behind_one_that_is_retried(project, broker):
    late, ready = f"a-{project.name}", broker.topic(name=f"b-{project.name}")
    for topic in (late, ready):
        project.put(topic, b"1")
    writer = destination(broker, "${attr:filename}", key="price")
    project.deploy({"File": [project.file_source(order="name")]}, {"Kafka": [writer]})
    until(lambda: project.status("writer")["retrying"], 90)
    broker.topic(name=late)
    until(lambda: project.status("writer")["delivered"] == 2, 90)
    # NiFi sends all of a failed batch again, so the last copies count.
    older, newer = (broker.read(topic, 1)[-1].timestamp()[1] for topic in (late, ready))
    assert older <= newer


def test_every_message_outlasts_a_crash_of_nifi(project, broker, record_property):
    project.engine.require_control()
    first, second = relay(project, broker)
    project.engine.server.await_saved_flow()
    project.engine.server.kill()
    project.engine.server.start()
    assert_all_arrive(broker, first, second, record_property)

import json
from collections import Counter

from tests.support.authority import Authority
from tests.support.project import until
from tests.support.web import Oscar, Web


def test_passing_faults_are_retried_and_others_are_parked(project, web):
    tries = Counter()

    def answer(request):
        tries[request.body] += 1
        status = int(request.body or 200)
        passed = status in (408, 429, 500, 503) and tries[request.body] > 2
        return 200 if passed else (status, {"Location": "/elsewhere"}, b"the details")

    web.answer = answer
    web.up()
    project.deploy({"File": [project.file_source()]}, {"HTTP": [{"name": "web", "url": web.url}]})
    project.put_numbers([302, 400, 404, 408, 429, 500, 503])
    assert sorted(each["reason"] for each in project.parked(3)) == [
        "The server answered 302 Found. the details",
        "The server answered 400 Bad Request. the details",
        "The server answered 404 Not Found. the details",
    ]
    until(lambda: len(web.accepted) == 4)
    assert sorted(web.accepted) == [b"408", b"429", b"500", b"503"]
    assert (tries[b"302"], tries[b"400"], tries[b""]) == (1, 1, 0)


def test_attempts_bound_the_retries_and_an_error_link_takes_the_rest(project, web):
    web.answer = lambda request: 503
    web.up()
    bounded = {"name": "bounded", "url": f"{web.url}/bounded", "retry": {"attempts": 2}}
    linked = {"name": "linked", "url": f"{web.url}/linked"}
    fallback = project.file_destination(filename="${attr:failed_element} ${attr:error}")
    connections = [{"from": "inbox", "to": name} for name in ("bounded", "linked")]
    connections.append({"from": "linked", "to": "outbox", "link": "error"})
    project.deploy(
        {"File": [project.file_source()]}, {"HTTP": [bounded, linked], "File": [fallback]}, connections
    )
    project.put("a", b"content")
    [(name, content)] = project.files("outbox", 1).items()
    assert (name.strip(), content) == ("linked The server answered 503 Service Unavailable.", b"content")
    assert [each["element"] for each in project.parked(1)] == ["bounded"]
    assert Counter(request.path for request in web.requests) == {"/bounded": 2, "/linked": 3}


def test_an_untrusted_certificate_is_a_failure(project):
    web = Web(Authority(project.folder / "ca").server_context()).up()
    project.deploy({"File": [project.file_source()]}, {"HTTP": [{"name": "web", "url": web.url}]})
    project.put("a", b"x")
    assert "PKIX" in project.parked(1)[0]["reason"]
    web.down()
    assert web.requests == []


def test_a_private_authority_is_trusted_through_ca_file(project):
    project.engine.require("StandardRestrictedSSLContextService")
    authority, other = Authority(project.folder / "ca"), Authority(project.folder / "other")
    web, oscar = Web(authority.server_context()).up(), Oscar(authority.server_context()).up()
    both = project.folder / "both.pem"
    both.write_bytes(other.file.read_bytes() + authority.file.read_bytes())
    job = {"name": "job", "endpoint": oscar.url, "service": oscar.service, "ca_file": "both.pem"}
    destinations = {
        "HTTP": [{"name": "web", "url": web.url, "ca_file": str(other.file)}],
        "OSCAR": [{**job, "user": oscar.login[0], "password": oscar.login[1]}],
    }
    project.deploy({"File": [project.file_source()]}, destinations)
    project.put("a", b"x")
    assert [each["element"] for each in project.parked(1)] == ["web"]
    destinations["HTTP"][0]["ca_file"] = str(authority.file)
    project.deploy({"File": [project.file_source()]}, destinations)
    project.cli("failures", "retry")
    until(lambda: web.accepted == oscar.accepted == [b"x"])
    assert project.cli("apply").stdout.startswith("No changes")
    web.down()
    oscar.down()


def test_values_from_a_message_stay_data(project, web):
    web.up()
    target = {
        "name": "web",
        "method": "put",
        "url": web.url + "/${msg:id}/${attr:filename}?on=${date:yyyy'y'}",
        "headers": {"X-Name": "${attr:filename}", "Content-Type": "text/x-test", "User-Agent": "tester"},
        "user": "ü",
        "password": "p:w",
    }
    project.deploy({"File": [project.file_source()]}, {"HTTP": [target]})
    for name, content in {
        "a&b ?#${x}": {"id": "../1.50"},
        "é": {"id": 1},
        "dots": {"id": ".."},
        "none": {},
    }.items():
        project.put(name, json.dumps(content).encode())
    reasons = {each["filename"]: each["reason"] for each in project.parked(3)}
    assert reasons["é"] == "${attr:filename} is not printable ASCII, as a header must be."
    assert reasons["dots"].startswith("${msg:id} is '.' or '..'")
    assert reasons["none"].startswith("This message has no value for ${msg:id}.")
    [request] = until(lambda: web.requests)
    assert (request.method, request.path[:-5]) == ("PUT", "/..%2F1.50/a%26b%20%3F%23%24%7Bx%7D?on=")
    assert request.path[-5:-1].isdigit() and request.path.endswith("y")
    assert request.headers.get_all("User-Agent") == ["tester"]
    sent = [request.headers[name] for name in ("X-Name", "Content-Type", "Authorization")]
    assert sent == ["a&b ?#${x}", "text/x-test", "Basic w7w6cDp3"]

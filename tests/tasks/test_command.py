import json
import os
import shutil
import signal
import sys
from contextlib import suppress

import psutil
import pytest

from dcnios.sidecar.connectors.programs import MOST_AT_ONCE
from dcnios.sidecar.host import wire
from tests.sidecar.support import message, run_batch, run_with_room_for, start, wait_for
from tests.support.leaks import MARKER
from tests.tasks.support import ODD, impatient, load, refusal, variables_of

SHOW_ARGUMENTS = [sys.executable, "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"]
WITH_A_CHILD = ["sh", "-c", "sleep 60 & echo $$ $! > pids.part; mv pids.part pids; echo waiting >&2; wait"]


@pytest.fixture
def run(tmp_path):
    def run(command, *messages, host=None, **keys):
        variables = variables_of(tmp_path, "Command", {"command": command, **keys})
        return run_batch({**variables, "TMPDIR": str(tmp_path), **(host or {})}, *(messages or [message()]))

    return run


def named(name):
    return message(b"", {"filename": name})


def have_ended(folder):
    def is_running(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE

    return not any(map(is_running, (folder / "pids").read_text().split()))


def test_the_message_goes_on_unless_output_replaces_it(run):
    [kept] = run(["tr", "a-z", "A-Z"], message(b"abc", {"exit_code": "9"}))
    [replaced] = run(["tr", "a-z", "A-Z"], message(b"abc"), output=True)
    assert (kept.content, kept.attributes["exit_code"]) == (b"abc", "0")
    assert (replaced.content, replaced.attributes["exit_code"]) == (b"ABC", "0")


@pytest.mark.parametrize(
    ("script", "printed"),
    [("true", 0), ("tee /dev/stderr", 5 << 20), ("head -c 3000000 /dev/zero | tee /dev/stderr", 3_000_000)],
)
def test_no_use_of_the_pipes_blocks(run, script, printed):
    [frame] = run(["sh", "-c", script], message(os.urandom(5 << 20)), output=True)
    assert (frame.output, len(frame.content)) == ("out", printed)


def test_exit_codes_decide(run):
    command = ["sh", "-c", 'echo half; seq 9000 >&2; read code; [ "$code" ] || kill -9 $$; exit $code']
    one, three, killed = run(command, *map(message, (b"1\n", b"3\n", b"")), success_codes=[0, 1], output=True)
    assert (one.output, one.content, one.attributes["exit_code"]) == ("out", b"half\n", "1")
    assert (three.output, three.content, three.attributes[wire.RESULT]) == ("park", b"3\n", "3")
    assert three.reason.startswith("sh exited with code 3.\n")
    assert three.reason.endswith("8999\n9000")
    assert (killed.attributes[wire.RESULT], killed.reason.split("\n")[0]) == (
        "137",
        "sh was ended by signal 9.",
    )


def test_odd_values_arrive_as_data(run, tmp_path):
    values = [*ODD, "-rf", "--"]
    command = [*SHOW_ARGUMENTS, "--name=${attr:filename}", "", "--", "${attr:filename}"]
    frames = run(command, *map(named, values), output=True)
    assert [json.loads(each.content) for each in frames] == [[f"--name={v}", "", "--", v] for v in values]
    frames = run(["printenv", "FILE"], *map(named, values), output=True, env={"FILE": "${attr:filename}"})
    assert [each.content.decode() for each in frames] == [f"{value}\n" for value in values]
    assert not (tmp_path / "owned").exists()


@pytest.mark.parametrize(
    ("item", "value", "reason"),
    [
        ("${attr:filename}", "-rf", "${attr:filename} is '-rf', which the program could take for an option"),
        ("${attr:none:-}${attr:filename}", "-x", "${attr:filename} is '-x'"),
        ("/srv/${attr:filename}", "../up", "${attr:filename} is '../up', which would lead out of '/srv/'"),
        ("${attr:filename}", "a\0b", "${attr:filename} holds a NUL"),
        pytest.param("${attr:filename}", "é" * 50_001, "more than 100,000 bytes", id="long"),
        ("${attr:other}", "a", "no value for ${attr:other}"),
    ],
)
def test_values_that_would_be_misread_are_refused(run, tmp_path, item, value, reason):
    [frame] = run(["sh", "-c", "touch ran", "sh", item], named(value))
    assert frame.output == "park"
    assert reason in frame.reason
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["${attr:x}"],
        ["/bin/${attr:x}"],
        ["sh", "-c", "echo ${attr:x}"],
        ["/bin/bash", "-eo", "pipefail", "-c", "echo ${attr:x}"],
        ["python3", "-u", "${attr:x}"],
        ["python3", "-cprint(${attr:x})"],
        ["sed", "-e", "1d", "-e", "s/a/${attr:x}/"],
        ["sudo", "-u", "etl", "sh", "-c", "${attr:x}"],
        ["env", "A=1", "${attr:x}"],
        ["ssh", "host", "ls", "${attr:x}"],
        ["ls", "--${attr:x}"],
    ],
    ids=" ".join,
)
def test_a_message_cannot_choose_what_runs(tmp_path, command):
    assert "command: ${attr:x} would" in refusal(tmp_path, "Command", {"command": command})


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", 'echo "$1" ${date:yyyy}', "sh", "${attr:x}"],
        ["python3", "check.py", "-c", "${attr:x}"],
        ["timeout", "5", "gzip", "${attr:x}"],
        ["awk", "-v", "x=${attr:x}", "{print x}"],
    ],
    ids=" ".join,
)
def test_a_value_may_follow_the_script(tmp_path, command):
    assert (
        list(map(str, load(tmp_path, "Command", {"command": command}).settings["command"].items)) == command
    )


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"command": "gzip -c"}, "Expected a list"),
        ({"command": ["./check.sh"]}, "must be absolute"),
        ({"command": ["ls"], "wait": False, "output": True}, "gives no result"),
        ({"command": ["ls"], "env": {"PATH": "${attr:x}"}}, "${attr:x} in PATH"),
        ({"command": ["ls"], "success_codes": [256]}, "from 0 to 255"),
    ],
)
def test_mistakes(tmp_path, keys, told):
    assert told in refusal(tmp_path, "Command", keys, endpoint="http://127.0.0.1:1")


def test_paths_are_relative_to_the_file(run, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "check.sh").write_text("#!/bin/sh\npwd\n")
    assert "check.sh on NiFi's host: Permission denied" in run(["./check.sh"])[0].reason
    (tmp_path / "check.sh").chmod(0o755)
    assert run(["./check.sh"], output=True)[0].content == f"{tmp_path}\n".encode()
    assert run(["./check.sh"], output=True, cwd="work")[0].content == f"{tmp_path}/work\n".encode()
    assert "no folder" in run(["./check.sh"], cwd="gone")[0].reason


def test_the_folder_of_a_file_from_a_zip_is_made(tmp_path):
    (folder := tmp_path / "lib").mkdir()
    variables = variables_of(folder, "Command", {"command": ["pwd"], "output": True})
    shutil.rmtree(folder)
    assert run_batch(variables, message())[0].content == f"{folder}\n".encode()


def test_the_environment_has_only_what_is_given(run):
    [frame] = run(["env"], output=True, env={"TOKEN": MARKER}, host={"NIFI_SENSITIVE_PROPS_KEY": "key"})
    variables = dict(line.split("=", 1) for line in frame.content.decode().splitlines())
    assert variables.keys() - {"LC_CTYPE"} == {"PATH", "TMPDIR", "TOKEN"}
    assert variables["TOKEN"] == MARKER


def test_stderr_loses_its_secrets_wherever_it_is_cut(run):
    script = 'read size; echo "$TOKEN" >&2; echo "$KEY" | tail -1 >&2; printf "%${size}s" . >&2; exit 1'
    sizes = [message(b"%d\n" % size) for size in (1, *range(1960, 2000, 3))]
    frames = run(["sh", "-c", script], *sizes, env={"TOKEN": MARKER, "KEY": f"first\n{MARKER[::-1]}"})
    assert frames[0].reason == "sh exited with code 1.\n***\n***\n."
    assert {word for each in frames for word in each.reason.split("\n", 1)[1].split()} == {"***", "."}


@pytest.mark.parametrize("wait", [True, False])
def test_no_program_runs_while_the_spool_has_no_room_for_passing_on(tmp_path, wait):
    variables = variables_of(tmp_path, "Command", {"command": ["sh", "-c", "wc -c >> runs"], "wait": wait})
    frames = [run_with_room_for(1000, variables, message(bytes(size)))[0] for size in (1000, 1)]
    assert [(each.output, len(each.content)) for each in frames] == [("retry", 1000), ("out", 1)]
    assert wait_for(lambda: (tmp_path / "runs").exists() and (tmp_path / "runs").read_text().split()) == ["1"]


@pytest.mark.parametrize("printed", [100_000, 100_001, 1_000_000])
def test_output_that_does_not_fit_the_spool_is_a_failure(tmp_path, printed):
    keys = {"command": ["head", "-c", str(printed), "/dev/zero"], "output": True}
    variables = {**variables_of(tmp_path, "Command", keys), "TMPDIR": str(tmp_path)}
    [frame] = run_with_room_for(100_000, variables, message(b"input"))
    assert (frame.output, frame.content) == ("park", b"input")
    assert frame.reason.startswith(f"head was run, but its output did not fit. File too large: {tmp_path}.")


def test_a_long_program_is_no_stall(tmp_path):
    command = ["sh", "-c", "echo ran >> runs; sleep 1.5; exec 0<&- 2>&-; sleep 1.5"]
    [frame] = run_batch(impatient(variables_of(tmp_path, "Command", {"command": command})), message())
    assert (frame.output, (tmp_path / "runs").read_text()) == ("out", "ran\n")


def test_the_timeout_ends_all_that_the_program_started(run, tmp_path):
    [frame] = run(WITH_A_CHILD, timeout=1)
    assert (frame.output, frame.attributes[wire.RESULT]) == ("park", "")
    assert frame.reason == "sh was ended at its timeout of 1 seconds.\nwaiting"
    wait_for(lambda: have_ended(tmp_path))


@pytest.mark.parametrize("victims", [slice(0, 1), slice(0, 2)], ids=["supervisor", "and worker"])
def test_a_program_does_not_outlive_the_sidecar(tmp_path, victims):
    with start(variables_of(tmp_path, "Command", {"command": WITH_A_CHILD}), 1) as sidecar:
        sidecar.stdin.write(message())
        sidecar.stdin.close()
        wait_for((tmp_path / "pids").exists)
        for pid in [sidecar.pid, psutil.Process(sidecar.pid).children()[0].pid][victims]:
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: have_ended(tmp_path))


def test_without_waiting_a_program_gets_its_input_and_its_timeout(run, tmp_path):
    script = "until [ -e go ]; do sleep 0.05; done; cat > got; " + WITH_A_CHILD[2]
    [frame] = run(["sh", "-c", script], message(b"late", {"exit_code": "3"}), wait=False, timeout=3)
    assert (frame.output, frame.content, frame.attributes["exit_code"]) == ("out", b"late", "-")
    (tmp_path / "go").touch()
    wait_for((tmp_path / "pids").exists)
    assert (tmp_path / "got").read_bytes() == b"late"
    wait_for(lambda: have_ended(tmp_path))
    assert "Cannot start no-such-program" in run(["no-such-program"], wait=False)[0].reason


def test_without_waiting_only_so_many_run_at_once(run, tmp_path):
    log = tmp_path / "log"
    full = f"[ $(grep -c start log) -ge {MOST_AT_ONCE} ]"
    script = f"echo start >> log; until {full}; do sleep 0.2; done; sleep 0.5; echo end >> log"
    run(["sh", "-c", script], *[message()] * (MOST_AT_ONCE + 1), wait=False, timeout=30)
    wait_for(lambda: log.read_text().count("end") > MOST_AT_ONCE)
    assert log.read_text().split().index("end") == MOST_AT_ONCE

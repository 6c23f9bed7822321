"""The packed sidecar as a process: its frames, its workers, and how it ends."""

import io
import signal
from pathlib import Path

import psutil
import pytest

from dcnios.flow import bundler
from dcnios.sidecar.host import supervisor, wire
from dcnios.sidecar.transforms import read_fields
from tests.sidecar.support import CLOSE, message, read_answer, run_batch, start, wait_for

JOB = Path(__file__).with_name("unruly_job.py").read_text()
IMPATIENT = Path(supervisor.__file__).read_text().replace("STALL_SECONDS = 30", "STALL_SECONDS = 1")


@pytest.fixture
def packed(tmp_path):
    def pack(sources=None):
        sources = {"dcnios.unruly": JOB, **(sources or {})}
        variables = bundler.environment(read_fields, {"mark": str(tmp_path / "mark")}, sources)
        return {**variables, "DCNIOS_JOB": "dcnios.unruly", "TMPDIR": str(tmp_path)}

    return pack


@pytest.fixture
def impatient(packed):
    return packed({supervisor.__name__: IMPATIENT})


@pytest.fixture
def started():
    processes = []

    def remember(variables, *arguments):
        processes.append(start(variables, *arguments))
        return processes[-1]

    yield remember
    for process in processes:
        with process:
            process.kill()


def send(process, *messages):
    process.stdin.write(b"".join(messages) + CLOSE)
    process.stdin.flush()


def exchange(process, *messages):
    send(process, *messages)
    return read_answer(process.stdout)


def around(action):
    return message(b"before"), message(b"this", {"do": action}), message(b"after")


def outcomes(frames):
    return [(frame.output, frame.content) for frame in frames]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_contents_and_attributes_come_back_unchanged(packed):
    attributes = {"é ${x}": "日本\n😀", "empty": "", "just long": "x" * 0xFFFF, "long": "é" * 70_000}
    contents = [b"", bytes(range(256)) * 3000, CLOSE]
    frames = run_batch(packed(), *(message(content, attributes) for content in contents))
    assert outcomes(frames) == [("out", content) for content in contents]
    assert [frame.attributes[wire.PARENT] for frame in frames] == ["0", "1", "2"]
    assert all(frame.attributes.items() >= attributes.items() for frame in frames)


def test_joined_attributes_are_read_like_the_others(packed):
    [frame] = run_batch(packed(), message(b"", {wire.JOINED: "do\0park\0empty\0\0", "apart": "a\0b"}))
    assert frame.attributes.items() >= {wire.OUTPUT: "park", "empty": "", "apart": "a\0b"}.items()
    assert wire.JOINED not in frame.attributes


def test_a_frame_is_in_nifi_s_flowfile_stream_format():
    assert wire.header({"a": "é"}, 3) == b"NiFiFF3\0\x01\0\x01a\0\x02\xc3\xa9\0\0\0\0\0\0\0\x03"


def test_one_process_serves_batch_after_batch_and_keeps_nothing(packed, started, tmp_path):
    process = started(packed())
    open_files = set()
    for count in (3, 0, 500, 1):
        *frames, closing = exchange(process, *(message(b"%d" % number) for number in range(count)))
        assert outcomes(frames) == [("out", b"%d" % number) for number in range(count)]
        assert closing.attributes[wire.COUNT + "messages"] == str(count)
        assert closing.attributes.get(wire.COUNT + "copies", "0") == str(count)
        open_files.add(psutil.Process(process.pid).num_fds())
    assert max(open_files) <= 5
    assert (psutil.Process(process.pid).children(), list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize("count", [[], [2]], ids=["persistent", "one batch"])
@pytest.mark.parametrize("kept", [0, 3, 20, -1], ids=["between frames", "magic", "attributes", "content"])
def test_a_cut_input_runs_and_commits_nothing(packed, started, tmp_path, count, kept):
    cut = message(b"one", {"do": "crash once"}) + message(b"two")[:kept]
    printed, errors = started(packed(), *count).communicate(cut)
    assert (printed, list(tmp_path.iterdir())) == (b"", [])
    assert supervisor.CLOSED.encode() not in errors


@pytest.mark.parametrize(
    ("action", "verdict", "reason"),
    [
        ("park", "park", "Not this one."),
        ("retry", "retry", "Not now."),
        ("fill the disk", "retry", "No space left: /data"),
        ("raise", "park", "KeyError: 'a'"),
        ("exit", "park", "The sidecar exited on this message, 3 times in a row."),
        ("crash", "park", "The sidecar was ended by signal 9 on this message, 3 times in a row."),
    ],
)
def test_a_failed_message_comes_back_whole_without_its_outputs(packed, action, verdict, reason):
    frames = run_batch(packed(), *around(action))
    assert outcomes(frames) == [("out", b"before"), (verdict, b"this"), ("out", b"after")]
    assert frames[1].reason == reason


@pytest.mark.parametrize(
    ("action", "verdict"), [("", "out"), ("crash once", "out"), ("retry", "retry"), ("crash", "park")]
)
def test_a_large_output_is_streamed_and_counts_only_if_its_job_succeeds(packed, started, action, verdict):
    large = bytes(range(251)) * 9000
    *frames, _ = exchange(
        started(packed()), message(b"before"), message(large, {"do": action}), message(large)
    )
    assert outcomes(frames) == [("out", b"before"), (verdict, large), ("out", large)]
    assert [wire.STREAMED in frame.attributes for frame in frames] == [False, verdict == "out", True]


def test_a_hung_worker_is_blamed_on_its_message(impatient):
    frames = run_batch(impatient, *around("hang"))
    assert outcomes(frames) == [("out", b"before"), ("park", b"this"), ("out", b"after")]
    assert frames[1].reason == "The sidecar made no progress for 1 seconds on this message, 3 times in a row."


@pytest.mark.parametrize(
    ("action", "workers"), [("crash once", 2), ("freeze once", 2), ("print", 1), ("work long", 1)]
)
def test_each_message_goes_through_once(impatient, action, workers):
    frames = run_batch(impatient, *around(action))
    assert outcomes(frames) == [("out", b"before"), ("out", b"this"), ("out", b"after")]
    assert len({frame.attributes["worker"] for frame in frames}) == workers


def test_an_idle_frozen_or_unread_supervisor_ends(impatient, started):
    idle, frozen, unread = (started(impatient) for _ in range(3))
    exchange(idle, message())
    exchange(frozen, message())
    frozen.send_signal(signal.SIGSTOP)
    send(unread, message(b"x" * 1_000_000))
    assert [process.wait(30) for process in (idle, frozen, unread)] == [-signal.SIGKILL] * 3


def test_an_orphaned_supervisor_ends(packed, started):
    process = started(packed())
    exchange(process, message())
    assert (process.communicate(timeout=20), process.returncode) == ((b"", b""), 0)


def test_a_hung_worker_ends_without_its_supervisor(impatient, started, tmp_path):
    process = started(impatient)
    send(process, message(b"", {"do": "hang"}))
    wait_for((tmp_path / "mark").exists)
    (worker,) = wait_for(psutil.Process(process.pid).children)
    process.kill()
    assert wait_for(lambda: has_ended(worker))
    assert [path.name for path in tmp_path.iterdir()] == ["mark"]


def test_a_message_larger_than_the_memory_limit_goes_through(packed, started):
    process = started(packed())
    exchange(process, message())
    limit = psutil.Process(process.pid).memory_info().vms + (16 << 20)
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_AS, (limit, limit))
    content = b"0123456789abcdef" * (4 << 20)
    frame, _ = exchange(process, message(content))
    assert (frame.output, frame.content == content) == ("out", True)


def with_room_for(size, process):
    exchange(process, message())
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (size, size))
    return process


def test_a_batch_that_does_not_fit_the_spool_names_the_folder_and_commits_nothing(packed, started, tmp_path):
    process = with_room_for(1000, started(packed()))
    printed, errors = process.communicate(message(b"x" * 2000) + CLOSE)
    assert printed == b""
    assert errors.decode() == f"File too large: {tmp_path}. Make room there, or give NiFi another TMPDIR.\n"


def test_results_that_do_not_fit_the_spool_hold_back_their_message_alone(packed, started, tmp_path):
    large = b"x" * 1_000_000
    process = with_room_for(1_100_000, started(packed()))
    *frames, _ = exchange(process, message(b"before"), message(large, {"do": "grow"}), message(b"after"))
    assert outcomes(frames) == [("out", b"before"), ("retry", large), ("out", b"after")]
    assert frames[1].reason == f"File too large: {tmp_path}"


def test_a_program_too_long_for_one_variable_is_split(packed):
    numbers = repr([pow(3, number, 10**30) for number in range(10_000)])
    variables = packed({"dcnios.unruly": f"{JOB}\nNUMBERS = {numbers}\n"})
    assert sum(name.startswith(bundler.PACKED) for name in variables) > 1
    assert outcomes(run_batch(variables, message(b"a"))) == [("out", b"a")]


def test_input_that_is_no_flowfile_stream_is_refused():
    with pytest.raises(wire.BrokenBatch, match="not a FlowFile stream"):
        wire.read_header(io.BytesIO(b"plain text").read)

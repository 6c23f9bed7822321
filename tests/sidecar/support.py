"""Runs the packed sidecar as NiFi does. DCNIOS_TEST_PYTHON names another Python to run it with."""

import io
import os
import subprocess
import sys
import time
import uuid
from typing import NamedTuple

import psutil

from dcnios.flow import bundler
from dcnios.sidecar.host import wire

PYTHON = os.environ.get("DCNIOS_TEST_PYTHON", sys.executable)
# File permissions bind root only once it gives these up.
_AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
CLOSE = wire.header({wire.OUTPUT: wire.CLOSE}, 0)


class Frame(NamedTuple):
    attributes: dict
    content: bytes

    @property
    def output(self):
        return self.attributes[wire.OUTPUT]

    @property
    def reason(self):
        return self.attributes[wire.REASON]


def message(content=b"", attributes=None):
    return wire.header({"uuid": str(uuid.uuid4()), **(attributes or {})}, len(content)) + content


def read_answer(stream):
    """The frames up to and including the closing one, or to the end. Pieces are joined as the bridge does."""
    frames, pieces = [], []
    while (not frames or frames[-1].output != wire.CLOSE) and (header := wire.read_header(stream.read)):
        attributes, content = header[0], wire.exactly(stream.read, header[1])
        if attributes[wire.OUTPUT] == wire.PIECE:
            pieces[int(attributes[wire.PIECE_INDEX]) :] = [content]
        else:
            frames.append(Frame(attributes, b"".join(pieces * (wire.STREAMED in attributes)) + content))
            pieces = []
    return frames


def start(variables, *arguments):
    command = [*_AS_A_USER, PYTHON, "-Xutf8", "-c", bundler.START, "dcnios-sidecar", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env={"PATH": os.defpath, **variables}, cwd="/", **pipes)


def run_batch(variables, *messages):
    """The frames before the closing one."""
    printed, errors = start(variables, len(messages)).communicate(b"".join(messages), timeout=60)
    assert errors == b"dcnios: batch closed\n"
    *frames, closing = read_answer(io.BytesIO(printed))
    assert closing.output == wire.CLOSE
    return frames


def run_with_room_for(size, variables, *messages):
    """Like `run_batch`, with a spool whose files cannot grow beyond that."""
    process = start(variables, len(messages))
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (size, size))
    *frames, closing = read_answer(io.BytesIO(process.communicate(b"".join(messages), timeout=60)[0]))
    assert closing.output == wire.CLOSE
    return frames


def run_job(job, settings, *messages):
    return run_batch(bundler.environment(job, settings, {}), *messages)


def tree(folder):
    """Every file under a folder, hidden ones too, with its content."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result

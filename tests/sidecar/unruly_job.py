"""A job that does what its message's attribute `do` says. It is packed with the sidecar."""

import errno
import os
import signal
import sys
import time

from dcnios.sidecar.host.messages import Park, Retry

FAULTS = {
    "park": Park("Not this one."),
    "retry": Retry("Not now."),
    "fill the disk": OSError(errno.ENOSPC, "No space left", "/data"),
    "raise": KeyError("a"),
    "exit": SystemExit(),
}


def handle(message, outputs, settings):
    action = message.attributes.get("do")
    if action == "grow":
        outputs.notice("After this, the output is spooled and not streamed.")
    with outputs.open({"worker": str(os.getpid())}) as write:
        message.copy_to(write)
        if action == "grow":
            message.copy_to(write)
    outputs.counts["copies"] += 1
    if action in FAULTS:
        raise FAULTS[action]
    if action == "print":
        print("noise", flush=True)
        print("noise", file=sys.stderr, flush=True)
    if action == "crash" or (action == "crash once" and _is_first_time(settings["mark"])):
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "freeze once" and _is_first_time(settings["mark"]):
        os.kill(os.getpid(), signal.SIGSTOP)
    if action == "hang":
        _is_first_time(settings["mark"])
        time.sleep(600)
    if action == "work long":
        for _ in range(15):
            time.sleep(0.1)
            outputs.alive()


def _is_first_time(mark):
    if os.path.exists(mark):
        return False
    os.symlink(".", mark)
    return True

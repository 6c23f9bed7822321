"""What `run` prints at its end."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from dcnios.cli.common import printable, table
from dcnios.deploy.run.job import FINISHED, Progress
from dcnios.deploy.run.reasons import LINKED, NOT_TAKEN, REJECTED
from dcnios.deploy.run.tally import Task
from dcnios.errors import count
from dcnios.flow.group import PARKED

_SHOWN = 10
_OUTCOMES = {
    LINKED: "took the error link",
    PARKED: "was parked",
    REJECTED: "went to the error folder",
    NOT_TAKEN: "a poll failed",
}


def as_text(summary: Progress) -> str:
    columns = ("Element", "Kind", "In", "Done", "Failed", "Left")
    rows = [(t.name, f"{t.kind} {t.role}", t.came, t.done, t.failed, _left(t)) for t in summary.tasks]
    shown = len(columns) if any(row[-1] for row in rows) else -1
    notes = "\n".join(note for task in summary.tasks for note in _notes(summary, task))
    figures = table(columns[:shown], [row[:shown] for row in rows])
    return "\n\n".join(filter(None, [figures, printable(notes), printable(_verdict(summary))]))


def as_json(summary: Progress) -> dict[str, Any]:
    return {
        "workflow": summary.workflow,
        "succeeded": summary.succeeded,
        "ending": summary.ending,
        "seconds": round(summary.seconds, 1),
        "elements": [
            {
                **{key: getattr(task, key) for key in ("name", "role", "kind")},
                "started": task.name not in summary.left_off,
                "in": task.came,
                **{key: getattr(task, key) for key in ("done", "failed", "unhandled", "parked_earlier")},
                "left": _left(task),
                "held_up_by": summary.remarks.get(task.name),
                "failures": [asdict(each) for each in summary.failures.get(task.name, ())],
            }
            for task in summary.tasks
        ],
    }


def _left(task: Task) -> int:
    return task.waiting + task.retrying


def _notes(summary: Progress, task: Task) -> Iterator[str]:
    shown = summary.failures.get(task.name, ())[:_SHOWN]
    for each in shown:
        what = " ".join(filter(None, (each.filename.replace("\n", " "), _OUTCOMES[each.outcome])))
        yield f"{task.name}: {what}: " + each.reason.replace("\n", "\n    ")
    if (more := task.failed - len(shown)) > 0:
        yield f"{task.name}: {count(more, 'further failure' if shown else 'failure')}. See `audit`."
    if task.name in summary.remarks:
        yield f"{task.name}: held up: " + summary.remarks[task.name].partition("\n")[0]
    if task.parked_earlier:
        earlier = count(task.parked_earlier, "message")
        yield f"{task.name}: {earlier} parked before this run. See `failures list`."
    if task.name in summary.left_off:
        yield f"{task.name}: not started, since it has no end."


def _verdict(summary: Progress) -> str:
    unhandled = sum(task.unhandled for task in summary.tasks)
    handled = sum(task.handled for task in summary.tasks)
    left = sum(map(_left, summary.tasks))
    ending = "failed" if unhandled and summary.ending == FINISHED else summary.ending
    verb = ending if ending.split()[0] in ("failed", "finished", "timed") else f"was {ending}"
    sentences = [
        f"'{summary.workflow}' {verb} after {summary.seconds:.0f} s.",
        f"{count(unhandled, 'failure')} had no error link." if unhandled else "",
        f"{count(handled, 'failure')} took an error link." if handled else "",
        f"The next run carries on with {count(left, 'message')}." if left else "",
    ]
    return " ".join(filter(None, sentences))

"""Verdicts as JUnit XML, which CI servers read."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from dcnios.nodes import NOT_IN_A_FLOW
from dcnios.rehearsal.judge import Verdict

_TAGS = {"failed": "failure", "untestable": "error"}


def junit_report(suite_name: str, verdicts: Sequence[Verdict]) -> bytes:
    statuses = Counter(verdict.status for verdict in verdicts)
    root = ElementTree.Element("testsuites")
    totals = {"tests": len(verdicts), "failures": statuses["failed"], "errors": statuses["untestable"]}
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(n) for key, n in totals.items()}, name=suite_name
    )
    for case, status, problems, seconds in verdicts:
        place = {"file": case.position.file, "line": str(case.position.line), "time": f"{seconds:.3f}"}
        entry = ElementTree.SubElement(suite, "testcase", place, name=case.name, classname=suite_name)
        if problems:
            fault = ElementTree.SubElement(entry, _TAGS[status], message=problems[0].partition("\n")[0])
            fault.text = "\n".join(problems)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return (re.sub(NOT_IN_A_FLOW, "\ufffd", text) + "\n").encode()

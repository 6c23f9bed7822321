"""Takes values out of a YAML format file, and collects what is wrong with them."""

import re
from collections.abc import Sequence

from dcnios.errors import InvalidFile, Problem, suggestion
from dcnios.nodes import Node, Pairs, Scalar


class Keys:
    def __init__(self) -> None:
        self._problems: list[Problem] = []

    def report(self, node: Node, key: str, message: str) -> None:
        self._problems.append(Problem(node.position, key, message))

    def stop_if_wrong(self) -> None:
        if self._problems:
            raise InvalidFile(self._problems)

    def entries(self, node: Node, key: str) -> list[tuple[Scalar, Node]]:
        if not isinstance(node, Pairs) or not (node.pairs or node.inherited):
            self.report(node, key, "Expected keys with values, like 'name: value'.")
            return []
        found: dict[str, tuple[Scalar, Node]] = {}
        for name, value in node.pairs:
            if earlier := found.get(name.text):
                self.report(name, name.text, f"This key is on line {earlier[0].position.line} too.")
            found.setdefault(name.text, (name, value))
        for name, value in node.inherited:
            found.setdefault(name.text, (name, value))
        return list(found.values())

    def section(
        self, node: Node, key: str, required: Sequence[str], optional: Sequence[str] = ()
    ) -> dict[str, Node]:
        known = (*required, *optional)
        entries = self.entries(node, key)
        for name, _ in entries:
            if name.text not in known:
                self.report(name, name.text, f"There is no such key here.{suggestion(name.text, known)}")
        given = {name.text: value for name, value in entries if name.text in known}
        for missing in required:
            if entries and missing not in given:
                self.report(node, missing, "This key is required.")
        return given

    def text(self, node: Node, key: str) -> str:
        if not isinstance(node, Scalar) or not node.text:
            self.report(node, key, "Expected a single value.")
            return ""
        return node.text

    def message_paths(self, node: Node) -> list[tuple[tuple[str, ...], Scalar, Node]]:
        """The entries under `messages`, each with its key taken apart."""
        entries = self.entries(node, "messages")
        for name, _ in entries:
            if not re.fullmatch(r"[\w-]+(\.[\w-]+){1,8}", name.text):
                self.report(name, name.text, "Expected a message type and a branch, like Order.SHOP.")
        return [(tuple(name.text.split(".")), name, value) for name, value in entries]

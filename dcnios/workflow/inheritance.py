"""`extends`: keys that come from an asset, or from another element."""

from collections.abc import Iterable

from dcnios.errors import suggestion
from dcnios.nodes import Node, Pairs, Scalar, fold, merged, value_of
from dcnios.workflow.reading import Reading

LONGEST_CHAIN = 20

_NOT_INHERITED = ("name", "extends")


class Inheritance:
    """Of one file. An asset hides an element of its name, so that an element can be named after its asset."""

    def __init__(self, assets: Node | None, reading: Reading) -> None:
        self._reading = reading
        self._parents = {name.text: node for name, node in reading.pairs(assets, "assets")}
        for name, node in self._parents.items():
            reading.pairs(node, name)
            reading.refuse_repeats(node)

    def add_elements(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(name := value_of(node, "name"), Scalar):
                self._parents.setdefault(name.text, node)

    def completed(self, node: Node, heirs: tuple[str, ...] = ()) -> Node | None:
        """With what it inherits. None after a mistake, since its keys would then all seem to be missing."""
        reference = value_of(node, "extends")
        if reference is None:
            return node
        with self._reading.at(reference, "extends"):
            name = self._reading.text(reference)
            if name in heirs:
                cycle = " -> ".join([*heirs[heirs.index(name) :], name])
                raise ValueError(f"These extend each other: {cycle}.")
            if name not in self._parents:
                raise ValueError(f"No asset or element is named '{name}'.{suggestion(name, self._parents)}")
            if len(heirs) == LONGEST_CHAIN:
                raise ValueError(f"A chain of 'extends' may have up to {LONGEST_CHAIN} links.")
            self._reading.repeat(self._parents[name])
            if parent := self.completed(self._parents[name], (*heirs, name)):
                return merged(node, _bequeathed(parent))
        return None


def _bequeathed(node: Node) -> Node:
    if not isinstance(node, Pairs):
        return node
    pairs = (*node.pairs, *node.inherited)
    return Pairs(node.position, tuple(pair for pair in pairs if fold(pair[0].text) not in _NOT_INHERITED))

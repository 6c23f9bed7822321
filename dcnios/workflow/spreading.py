"""Where a cluster shares an element's messages out among its nodes: only where order has been given up."""

from dcnios.workflow.model import Element, Role, Step


def spread_steps(element: Element) -> set[str]:
    """Each sharing sends messages over the network, so it is repeated only after a step that gathers them."""
    chosen, is_spread = set(), False
    for step in element.steps:
        if _is_single(step):
            is_spread = False
        elif not is_spread and _gives_up_order(element, step) and not stays_with_its_file(element, step):
            chosen.add(step.name)
            is_spread = True
        if step.kind.name == "Split":  # One large input has all of its parts on one node.
            is_spread = False
    return chosen


def stays_with_its_file(element: Element, step: Step) -> bool:
    """Until it is filed under done or error, which only the node that took it is sure to be able to do."""
    return element.kind.claims_on_disk and step.rejects_to is not None


def _is_single(step: Step) -> bool:
    return step.kind.is_serial or any(each.node == "PRIMARY" for each in step.schedules.values())


def _gives_up_order(element: Element, step: Step) -> bool:
    instances = [element.instances, *(each.instances for each in step.schedules.values())]
    has_work = step.kind.role is not Role.SOURCE and bool(step.kind.components)
    return has_work and any((each or 1) > 1 for each in instances)

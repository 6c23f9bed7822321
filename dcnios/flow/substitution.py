"""Writes the values of an imported flow's variables and parameters into its properties.

NiFi 2 has no variables, and a parameter context is shared by name across a whole NiFi. With the values in
place, an export works on every version, and two copies of it share nothing.
"""

import re
from collections.abc import Mapping

from dcnios.flow.text import argument

_TOKEN = re.compile(
    r"""\$\$|\#\#
    | \$\{\s*(?P<quote>['"]?)(?P<variable>[\w. -]+?)(?P=quote)\s*(?P<next>[:}])
    | (?P<subject>\$\{\s*)?\#\{'?(?P<parameter>[\w. -]+)'?\}
    | \$\{ | \\["'\\] | [}'"]""",
    re.VERBOSE | re.DOTALL,
)


def substitute(
    text: str, variables: Mapping[str, str], parameters: Mapping[str, str]
) -> tuple[str, set[str]]:
    """Also returns the names that were used."""
    used: set[str] = set()
    inside: list[str] = []  # Open expressions and, within them, open quotes.

    def as_part(value: str) -> str:
        if not inside:
            return value
        if inside[-1] == "{":
            return f"${{literal({argument(value)})}}"
        return re.sub(rf"[\\{inside[-1]}]", r"\\\g<0>", value)

    def replace(found: re.Match[str]) -> str:
        token, variable, parameter = found[0], found["variable"], found["parameter"]
        if variable in variables and found["next"] == "}":
            used.add(variable)
            return as_part(variables[variable])
        if token.startswith("${") and found["next"] != "}":
            inside.append("{")
        if variable in variables:
            used.add(variable)
            return f"${{literal({argument(variables[variable])}):"
        if parameter in parameters:
            used.add(parameter)
            value = parameters[parameter]
            return f"${{literal({argument(value)})" if found["subject"] else as_part(value)
        if inside and (inside[-1], token) in (("{", "}"), ("'", "'"), ('"', '"')):
            inside.pop()
        elif inside and inside[-1] == "{" and token in ("'", '"'):
            inside.append(token)
        return token

    return _TOKEN.sub(replace, text), used

"""Makes random grammars, and records for them in which a few values are awkward."""

import json

from tests.formats.support import grammar_of

TEXTS = [
    "a",
    "b c",
    "é",
    "€",
    "q'",
    "x~y",
    "",
    " a",
    "a ",
    "a,b",
    "a;",
    "a\nb",
    "a\r",
    "\t",
    "NA",
    "0a0",
    "#a",
]
TEXTS += [
    "x" * 8,
    "x" * 9,
    "a|",
    "*a",
    "\ufeffa",
    "\ud800",
    "a\xa0",
    '"\\',
    "12",
    "'",
    "A",
    "中",
    "a~",
    "a~,",
]
INTEGERS = ["7", "12", "100", "0", "-0", "-99", "2.0", "1.5", "2147483647", "2147483648", "12345678", "1e2"]
DECIMALS = ["1.50", "0.05", "20.00", "0.00", "-0.00", "7", "0", "-1.5", "1.005", "99.00", "1234567.89"]
DECIMALS += ["-1234.50", "1E+3", "0.00000001", "1e999", "12345.678", "-0"]
DATES = ["2020-02-28", "2031-12-01", "2001-01-01", "2021-02-29", "2020-01-01T00:00:00Z", ""]
MOMENTS = ["2020-02-29T10:00:00Z", "2031-12-01T00:00:00Z", "2020-01-01", "2020-01-01T10:00:00.5+01:00"]
MOMENTS += ["2020-02-29T10:11:12Z", "2020-02-29T24:00:00Z", "2020-02-29T09:09:09Z"]
MOMENTS += ["2020-06-01T10:11:12+02:00", "2020-10-25T02:30:00+01:00"]
# The first three values of each suit most parts.
VALUES = {
    "type = Text.String": list(map(json.dumps, TEXTS)),
    "type = Text.Integer": INTEGERS,
    "type = Text.BigInteger, base = 16": INTEGERS,
    "type = Text.Decimal": DECIMALS,
    "type = Text.Double": DECIMALS,
    "type = Text.Decimal, fixed-precision = 2": DECIMALS,
    'type = Text.Decimal, fixed-precision = 2, decimal-separator = ","': DECIMALS,
    "type = Text.Decimal, max-fractional-digits = 2": DECIMALS,
    "type = Text.Decimal, min-fractional-digits = 1": DECIMALS,
    'type = Text.Decimal, grouping-separator = " ", use-grouping = true': DECIMALS,
    'type = Text.Decimal, decimal-separator = ":", grouping-separator = "."': DECIMALS,
    'type = Text.Date, format = "ddMMuu"': list(map(json.dumps, DATES)),
    'type = Text.DateTime, format = "uuDDDHH"': list(map(json.dumps, MOMENTS)),
    'type = Text.DateTime, format = "uuuuMMdd HH:mm:ss"': list(map(json.dumps, MOMENTS)),
    'type = Text.DateTime, format = "uuMMdd HHmmssSX"': list(map(json.dumps, MOMENTS)),
    "type = Text.Long, sign = trailing": INTEGERS,
    'type = Text.Decimal, sign = trailing, positive-sign = " "': DECIMALS,
    'type = Text.Decimal, positive-sign = "+", always-write-decimal-separator = true': DECIMALS,
    "type = Text.Zoned, fixed-precision = 2": DECIMALS,
    "type = Text.Time": list(
        map(json.dumps, ["10:11:12", "00:00:00", "23:59", "24:00:00", "10:11:12Z", "1"])
    ),
    'type = Text.DateTime, format = "uuuuMMdd HHmmss", zone = Europe/Oslo': list(map(json.dumps, MOMENTS)),
    "type = Binary.Packed, fixed-precision = 2": DECIMALS,
    "type = Binary.Long, signed = true, fixed-precision = 2": DECIMALS,
    "type = Binary.Double": DECIMALS,
    "type = Binary.Long": [*INTEGERS, "255", "256", str(2**63 - 1), str(2**63)],
    "type = Binary.HexString": [
        '"0A2C000000000D0A"',
        '"0a2c00000000ffff"',
        '"0A2C000000000D0D"',
        '"0A"',
        '"x"',
    ],
}
PATTERNS = ["[^,]*"] * 6 + [
    ".*",
    ".*?",
    "[^,9]{0,8}",
    "[^,;]+",
    "[^,;|]*",
    "[a-c ]*|é|[-0-9.]+",
    ".{1,3}(?!x).*",
    "[^;]",
    "(?:[^,;~]|~.)*",
    "(?:[^,;~]|[~;].)+",
]
OPTIONS = [""] * 8 + [
    "justification = right",
    'strip-chars = " "',
    'strip-chars = ""',
    'strip-chars = "-0"',
    'pad-char = "0", justification = right',
    'pad-char = "*", strip-chars = "*"',
    'null-regular-expression = "NA|99.*", null-output-value = NA',
    "min-length = 4, max-length = 8",
    'min-length = 4, strip-chars = " "',
    *['value.quote-char = "\'"'] * 3,
    'value.quote-char = "\'", strip-chars = " "',
    'value.escape-char = "~"',
    'value { quote-char = "\'", escape-char = "~", escape-set = "\'" }',
]
DELIMITERS = [""] * 6 + [
    'terminator = "\\r\\n"',
    'terminator-regular-expression = ";"',
    'separator-regular-expression = " "',
    'separator-regular-expression = "[.]"',
    'separator-regular-expression = "[|][|]"',
    'separator-regular-expression = "[,;]"',
    'separator-regular-expression = " +", separator = " "',
    'terminator-regular-expression = ";[ *\\n]*", terminator = ";"',
    'terminator-regular-expression = "\\n+"',
    'terminator-regular-expression = "[|]a?|;;", terminator = "|"',
]
ENCODINGS = [""] * 9 + ["windows-1252", "windows-1252", "IBM037", "UTF-16BE", "Shift_JIS"]
COUNTS = [(1, 1), (0, 1), (0, "unlimited"), (0, "unlimited"), (2, "unlimited"), (1, 2)]


class RandomGrammar:
    def __init__(self, rng):
        self._rng, self._elements, self._names = rng, [], iter("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
        self._encoding, self._is_binary = rng.choice(ENCODINGS), rng.random() < 0.15
        self._has_states = rng.random() < 0.1
        self._make = self._group("File", "Sequence", False, rng.choice([0, 0, 1, 2]))
        self.text = grammar_of({"elements": "\n".join(self._elements)})

    def records(self):
        self._awkwardness, lines = self._rng.choice([0, 0.02, 0.05, 0.2]), []
        self._make(lines)
        if lines and self._rng.random() < 0.1:
            lines.insert(self._rng.randrange(len(lines)), lines.pop())
        return "".join(f"{line}\n" for line in lines).encode()

    def _group(self, name, kind, inside, depth, mapping=""):
        rng = self._rng
        references = [
            self._reference(inside, depth) for _ in range(rng.choice([1, 1, 2]) + (kind == "Choice"))
        ]
        listed = ", ".join(text for text, _ in references)
        self._elements.append(f"{{ name = {name}, type = {kind}, references = [{listed}]\n{mapping} }}")

        def make(lines):
            chosen = [rng.choice(references)] if kind == "Choice" else references
            return [member for _, make in chosen for member in make(lines)]

        return make

    def _reference(self, inside, depth):
        rng, name = self._rng, next(self._names)
        is_group = depth and rng.random() < 0.6
        is_mapped = rng.random() < (0.15 if inside else 0.5 if is_group else 1)
        message = "M" if rng.random() < 0.15 else name
        mapping = f"mapping {{ message = {message}, element = OUT }}" if is_mapped else ""
        if is_group:
            members = self._group(
                name, rng.choice(["Sequence", "Choice"]), inside or is_mapped, depth - 1, mapping
            )
        else:
            members = self._record(name, mapping)
        least, most = rng.choice(COUNTS)

        def make(lines):
            bodies = []
            for _ in range(rng.randint(least, 4 if most == "unlimited" else most)):
                place = len(lines)
                bodies.append(f"{{{','.join(members(lines))}}}")
                if is_mapped:
                    lines.insert(place, f'{{"{message}":{{"OUT":{bodies.pop()}}}}}')
            return [f'"{name}":{bodies[0] if most == 1 else "[" + ",".join(bodies) + "]"}'] if bodies else []

        return (
            f"{{ name = {name}, referenced-element = {name}, min-occurs = {least}, max-occurs = {most} }}",
            make,
        )

    def _record(self, name, mapping):
        rng = self._rng
        kind = rng.choice(["Separated"] * 5 + ["MultiPart"] * 4 + ["ListTerminal"])
        has_tag = kind != "ListTerminal" and rng.random() < 0.8
        start = name if has_tag and rng.random() < 0.9 else rng.choice(["", ".", "[^b9]", ".[^-]", "(?!B)"])
        parts = [("${fixed} { name = tag, length = 1 }", "tag", [f'"{name}"'] * 3 + ['"B"'])] * has_tag
        for number in range(1 if kind == "ListTerminal" else rng.randint(1, 3)):
            parts += self._part(f"p{number}", kind)
        if kind != "ListTerminal" and rng.random() < 0.25:
            for index in range(rng.randint(1, len(parts)), len(parts)):
                text, key, values = parts[index]
                parts[index] = f"{text} {{ optional = true }}", key, ["null", *values]
        if kind == "MultiPart" and rng.random() < 0.8:
            parts.append(("${eol}", "eol", ['"\\n"', '"\\r\\n"', '"\\n"', '"x"']))
        listed = (
            f"element = {parts[0][0]}"
            if kind == "ListTerminal"
            else f"parts = [{', '.join(p[0] for p in parts)}]"
        )
        keys = [listed, mapping, "" if kind == "MultiPart" else rng.choice(DELIMITERS)]
        keys += ["trimmed-lines = true"] * (parts[-1][1] == "eol" and rng.random() < 0.2)
        if self._has_states:
            keys += [
                rng.choice(["", "states = [INITIAL, IN]"]),
                rng.choice(["", "action = popState", *['action = "pushState(IN)"'] * 2]),
            ]
        self._elements.append(
            f'{{ name = {name}, type = {kind}, regular-expression = "{start}"\n' + "\n".join(keys) + "}"
        )

        def value(values):
            if rng.random() < self._awkwardness:
                return rng.choice([*values, "null", "null", "true", "[]"])
            return rng.choice(values[:3])

        def members(lines):
            if kind == "ListTerminal":
                return [f'"p0":[{",".join(value(parts[0][2]) for _ in range(rng.randrange(4)))}]']
            return [
                f'"{key}":{value(values)}'
                for _, key, values in parts
                if rng.random() > self._awkwardness / 20
            ]

        return members

    def _part(self, name, kind):
        rng = self._rng
        value = rng.choice(
            [each for each in VALUES if self._is_binary or "Binary" not in each] + [next(iter(VALUES))] * 8
        )
        width = 18 if "ss" in value else 8
        width *= 2 if self._encoding == "UTF-16BE" and "Text" in value else 1
        extent, before = f'type = RegExpr, regular-expression = "{rng.choice(PATTERNS)}"', []
        if rng.random() < (0.85 if kind == "MultiPart" or "Binary" in value else 0.15):
            extent = f"type = Fixed, length = {width}"
            if kind != "ListTerminal" and rng.random() < 0.15:
                size = f"{{ name = n{name}, type = Fixed, length = 2, value.type = Text.Integer }}"
                before = [(size, f"n{name}", [str(width)] * 3 + ["0", "2", "-1"])]
                extent = f'type = Calculated, input-length-formula = "n{name}"'
                extent += rng.choice(["", f', input-exists-formula = "n{name} != 0"'])
        encoding = f", encoding = {self._encoding}" if self._encoding and "Text" in value else ""
        options = rng.choice(OPTIONS) if "Text" in value else ""
        values = VALUES[value]
        if "RegExpr" in extent and kind != "ListTerminal" and rng.random() < 0.2:
            extent += f', item-separator = "{rng.choice("||,;")}"'
            values = [
                f"[{','.join(values[index : index + rng.randrange(3)])}]" for index in range(len(values))
            ]
        return [
            *before,
            (f"{{ name = {name}, {extent}, value {{ {value}{encoding} }}\n{options} }}", name, values),
        ]

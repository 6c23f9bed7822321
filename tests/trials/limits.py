"""How long `validate` takes to refuse a workflow file that is past a limit."""

from tests.support.project import run_cli

_ALIASES = (f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]" for level in range(30))
_FILES = {
    "runaway aliases": ("\n".join(["a0: &a0 x", *_ALIASES]), "up to 200,000 values"),
    "deep nesting": ("nifi: " + "[" * 500_000, "up to 40 levels"),
    "many values": ("nifi: [" + "a," * 500_000 + "]", "up to 200,000 values"),
    "absurd size": ("nifi: {}\n", "up to 1 MB"),
}


def refusals(bench):
    file = bench.project.folder / "refused.yaml"
    for name, (text, limit) in _FILES.items():
        with file.open("w") as opened:
            opened.write(text)
            if name == "absurd size":
                opened.truncate(10 << 30)
        with bench.timed(name):
            refusal = run_cli("validate", "-f", file, status=1, cwd=file.parent).stderr
        assert limit in refusal, refusal

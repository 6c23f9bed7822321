"""The packages that only the private NiFi needs."""

from importlib.util import find_spec

from dcnios.errors import DcniosError


def require(*packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise DcniosError(
            f"The private NiFi needs {', '.join(missing)}, from the [local] extra. "
            "In a checkout of DCNiOS, run: pip install '.[local]'"
        )

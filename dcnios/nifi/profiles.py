"""This module reads logins from nipyapi's profiles and NIFI_* variables."""

import os
import re
from typing import Any

from dcnios.errors import DcniosError
from dcnios.nifi.client import Access

_TEXTS = ("nifi_url", "nifi_user", "nifi_pass", "nifi_bearer_token", "oidc_client_id", "oidc_client_secret")


def profile_access(name: str, file: str | None) -> Access:
    """Return a profile's login. Certificates are checked even if the profile turns that off."""
    config = _read_profile(name, file)

    def may(method: str) -> bool:
        return config["nifi_auth_method"] in (None, method)

    uses_oidc = may("oidc") and config["oidc_token_endpoint"]
    return Access(
        url=config["nifi_url"].removesuffix("/nifi-api"),
        user=config["nifi_user"] if may("basic") and not uses_oidc else None,
        password=config["nifi_pass"] if may("basic") and not uses_oidc else None,
        token=config["nifi_bearer_token"] if may("bearer") else None,
        fetch_token=(lambda: _oidc_token(config)) if uses_oidc else None,
        certificate=config["resolved_nifi_client_cert"] if may("mtls") else None,
        key=config["resolved_nifi_client_key"],
        key_password=config["resolved_nifi_client_key_password"],
        ca_file=config["resolved_nifi_ca_path"],
    )


def _read_profile(name: str, file: str | None) -> dict[str, Any]:
    import nipyapi  # It is slow to import.

    try:
        _require_profile(name, file)
        config: dict[str, Any] = nipyapi.profiles.resolve_profile_config(name, file)
    except Exception as error:  # nipyapi lets whatever a malformed file causes escape.
        # Other texts may quote the file, passwords included.
        is_safe = isinstance(error, OSError | DcniosError)
        reason = error if is_safe else "Its file must be YAML, with keys and values under each name."
        raise DcniosError(f"Cannot read the nipyapi profile '{name}'. {reason}") from None
    for key in _TEXTS:
        if not isinstance(config[key], str | None):
            raise DcniosError(
                f"The nipyapi profile '{name}' holds a number for text. Put its {key} in quotes."
            )
    if not config["nifi_url"]:
        raise DcniosError(f"The nipyapi profile '{name}' has no nifi_url.")
    if re.match(r"[^/]*//[^/]*@", config["nifi_url"]):
        raise DcniosError(f"The nipyapi profile '{name}' has a login inside nifi_url. Use its own keys.")
    return config


def _require_profile(name: str, file: str | None) -> None:
    import nipyapi

    if name == "env":
        if not os.environ.get("NIFI_API_ENDPOINT"):
            raise DcniosError("It needs the environment variable NIFI_API_ENDPOINT.")
    elif name not in (known := nipyapi.profiles.list_profiles(file)):
        raise DcniosError(f"Profile '{name}' not found. Available: {known}")


def _oidc_token(config: dict[str, Any]) -> str:
    import nipyapi

    try:
        answer = nipyapi.security.service_login_oidc(
            username=config["nifi_user"],
            password=config["nifi_pass"],
            oidc_token_endpoint=config["oidc_token_endpoint"],
            client_id=config["oidc_client_id"],
            client_secret=config["oidc_client_secret"],
            return_token_info=True,
            verify_ssl=config["resolved_nifi_ca_path"] or True,
        )
    except ValueError as error:
        # nipyapi gives the status only in this text, whose rest may repeat the password.
        refused = re.search(r"acquisition failed: (\d+)", str(error))
        reason = refused and f"It answered {refused[1]}. Check the profile's client, user and password."
        endpoint = config["oidc_token_endpoint"]
        raise DcniosError(f"The OIDC login at {endpoint} failed. {reason or error}") from None
    return str(answer["access_token"])

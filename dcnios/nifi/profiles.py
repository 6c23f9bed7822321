"""Logins from nipyapi's profiles and NIFI_* variables."""

from typing import Any

from dcnios.errors import DcniosError
from dcnios.nifi.access import Access


def profile_access(name: str, file: str | None) -> Access:
    """A profile that turns certificate checks off is not obeyed in that."""
    import nipyapi  # Slow to import.

    try:
        config = nipyapi.profiles.resolve_profile_config(name, file)
    except (ValueError, OSError) as error:
        # Its own text may quote the file, passwords included.
        reason = "" if "\n" in str(error) else f" {error}"
        raise DcniosError(f"Cannot read the nipyapi profile '{name}'.{reason}") from None
    if not config["nifi_url"]:
        raise DcniosError(f"The nipyapi profile '{name}' has no nifi_url.")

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
        raise DcniosError(f"The OIDC login at {config['oidc_token_endpoint']} failed. {error}") from None
    return str(answer["access_token"])

"""A NiFi with its own single-user login, and nginx asking for Basic in front of another."""

import re
import socket
import subprocess
from contextlib import contextmanager

from dcnios.local.ports import free_port
from dcnios.local.release import Release
from tests.support.programs import program
from tests.support.project import until

SINGLE_USER_BUNDLE = "nifi-single-user-iaa-providers-nar"
_PROVIDER = """<loginIdentityProviders><provider>
  <identifier>single</identifier>
  <class>org.apache.nifi.authentication.single.user.SingleUserLoginIdentityProvider</class>
  <property name="Username"/><property name="Password"/>
</provider></loginIdentityProviders>"""
_AUTHORIZER = """<authorizers><authorizer>
  <identifier>single</identifier>
  <class>org.apache.nifi.authorization.single.user.SingleUserAuthorizer</class>
</authorizer></authorizers>"""


class SingleUser(Release):
    def properties(self, home, port):
        return {
            **super().properties(home, port),
            "nifi.login.identity.provider.configuration.file": "conf/login.xml",
            "nifi.security.user.login.identity.provider": "single",
            "nifi.security.user.authorizer": "single",
        }

    def configure(self, home, port):
        super().configure(home, port)
        (home.conf / "login.xml").write_text(_PROVIDER)
        (home.conf / "authorizers.xml").write_text(_AUTHORIZER)

    def authorize_owner(self, access):
        """The one user may do everything."""


def generated_login(log_folder):
    log = (log_folder / "nifi-app.log").read_text()
    return {
        key: re.search(rf"Generated {word} \[(.*)\]", log)[1]
        for key, word in (("user", "Username"), ("password", "Password"))
    }


@contextmanager
def basic_proxy(folder, upstream, authority, user, password):
    """Yields its address. `upstream` has the login keys of the NiFi behind it."""
    nginx, port = program("nginx", "nginx-light"), free_port()
    folder.mkdir()
    (folder / "users").write_text(f"{user}:{{PLAIN}}{password}\n", encoding="utf-8")
    identity = authority.pem("proxy")
    certificate = (
        f'proxy_ssl_certificate "{upstream["certificate"]}"; proxy_ssl_certificate_key "{upstream["key"]}";'
        if "certificate" in upstream
        else ""
    )
    temporary = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{
          access_log off; client_max_body_size 0; {temporary}
          server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate "{identity}"; ssl_certificate_key "{identity}";
            auth_basic NiFi; auth_basic_user_file users;
            location / {{
              proxy_pass {upstream["endpoint"]}; proxy_set_header Authorization ""; {certificate}
            }}
          }}
        }}""")

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]) as server:
        try:
            until(listening, 10)
            yield f"https://127.0.0.1:{port}"
        finally:
            server.terminate()

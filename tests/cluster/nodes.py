"""Two NiFi 1.18.0 nodes and a ZooKeeper, all on loopback."""

import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from dcnios.local import bundles
from dcnios.local.downloads import SILENT, Downloads
from dcnios.local.instance import LocalNifi
from dcnios.local.ports import LOOPBACK, free_port
from dcnios.nifi.client import Client, NifiError
from tests.support.nifi_1_18 import JAVA, VERSION, Nifi118
from tests.support.project import until
from tests.support.servers import Server
from tests.support.services import Service

# On two cores, the optimising compiler costs a short-lived Java more than it saves.
JAVA_OPTIONS = ["-Djava.net.preferIPv4Stack=true", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
ZOOKEEPER_JARS = ("zookeeper", "metrics-core", "snappy-java", "commons-io", "netty-")
STATE_PROVIDER = """  <cluster-provider>
    <id>zookeeper</id>
    <class>org.apache.nifi.controller.state.providers.zookeeper.ZooKeeperStateProvider</class>
    <property name="Connect String">{}</property>
    <property name="Root Node">/nifi</property>
    <property name="Session Timeout">10 seconds</property>
    <property name="Access Control">Open</property>
  </cluster-provider>
</stateManagement>"""


class ZooKeeper(Service):
    """From the jars in NiFi's framework bundle. It is a process of its own, so it outlasts either node."""

    ready_line = b"binding to port"
    environment = {}  # noqa: RUF012

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"

    def install(self, lib):
        with zipfile.ZipFile(lib / f"nifi-framework-nar-{VERSION}.nar") as framework:
            for entry in map(Path, framework.namelist()):
                if entry.name.startswith(ZOOKEEPER_JARS):
                    (self.folder / entry.name).write_bytes(framework.read(str(entry)))
        for jar in (*lib.glob("slf4j-api*.jar"), *lib.glob("logback*.jar")):
            (self.folder / jar.name).write_bytes(jar.read_bytes())
        (self.folder / "logback.xml").write_text(
            '<configuration><appender name="a" class="ch.qos.logback.core.ConsoleAppender">'
            "<encoder><pattern>%date %message%n</pattern></encoder></appender>"
            '<root level="INFO"><appender-ref ref="a"/></root></configuration>'
        )
        settings = ["dataDir=data", "tickTime=1000", "forceSync=no", "admin.enableServer=false"]
        settings += [f"clientPort={self.port}", f"clientPortAddress={LOOPBACK}"]
        (self.folder / "zoo.cfg").write_text("\n".join(settings))
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        self.command = [JAVA, "-Xmx128m", *JAVA_OPTIONS, "-classpath", ".:*", main, "./zoo.cfg"]

    @property
    def pid(self):
        return self._process.pid


class NodeRelease(Nifi118):
    def __init__(self, zookeeper):
        super().__init__()
        self._zookeeper = zookeeper
        self._protocol_port, self._balancing_port = free_port(), free_port()

    def properties(self, home, port):
        return {
            **super().properties(home, port),
            "nifi.sensitive.props.key": "the same on every node",
            "nifi.cluster.is.node": "true",
            "nifi.cluster.node.address": LOOPBACK,
            "nifi.cluster.node.protocol.port": str(self._protocol_port),
            "nifi.cluster.node.connection.timeout": "10 sec",
            "nifi.cluster.node.read.timeout": "60 sec",
            "nifi.cluster.protocol.is.secure": "false",
            "nifi.cluster.protocol.heartbeat.interval": "1 sec",
            "nifi.cluster.protocol.heartbeat.missable.max": "15",
            "nifi.cluster.flow.election.max.wait.time": "5 sec",
            "nifi.cluster.flow.election.max.candidates": "1",
            "nifi.cluster.load.balance.host": LOOPBACK,
            "nifi.cluster.load.balance.port": str(self._balancing_port),
            "nifi.zookeeper.connect.string": self._zookeeper.address,
            "nifi.zookeeper.connect.timeout": "10 secs",
            "nifi.zookeeper.session.timeout": "10 secs",
            "nifi.state.management.provider.cluster": "zookeeper",
        }

    def configure(self, home, port):
        super().configure(home, port)
        state = home.conf / "state-management.xml"
        provider = STATE_PROVIDER.format(self._zookeeper.address)
        state.write_text(state.read_text().replace("</stateManagement>", provider))
        source = Path(__file__).with_name("loopback.c")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", home.conf / "loopback.so", source, "-ldl"], check=True
        )

    def command(self, home, heap):
        java, *arguments = super().command(home, heap)
        return ["env", "LD_PRELOAD=conf/loopback.so", java, *JAVA_OPTIONS, *arguments]


class Node(Server):
    def __init__(self, home, zookeeper):
        super().__init__(VERSION, home)
        self.local = LocalNifi(home, NodeRelease(zookeeper))

    @property
    def address(self):
        return self.access.url.removeprefix("http://")


class TwoNodes:
    def __init__(self, folder):
        self.zookeeper = ZooKeeper(folder / "zookeeper")
        self.nodes = [Node(folder / name, self.zookeeper) for name in ("one", "two")]

    def up(self):
        lib = self.zookeeper.folder / "lib"
        bundles.install(Nifi118().lock, Downloads(Nifi118().lock.pins, SILENT), lib)
        self.zookeeper.install(lib)
        self.zookeeper.up()
        with ThreadPoolExecutor() as threads:
            list(threads.map(Node.start, self.nodes))
        self.wait_until_whole()

    def down(self):
        for node in self.nodes:
            if node.pid:
                node.kill()
        self.zookeeper.kill()

    def members(self):
        """By address, as a node that is up sees them. Empty during an election."""
        with suppress(NifiError):
            client = Client(next(node for node in self.nodes if node.pid).access)
            nodes = client.get("/controller/cluster")["cluster"]["nodes"]
            return {f"{each['address']}:{each['apiPort']}": each for each in nodes}
        return {}

    def wait_until_whole(self):
        until(lambda: [each["status"] for each in self.members().values()] == ["CONNECTED"] * 2, 240)

    def by_role(self):
        """The primary node, and the other."""

        def primary():
            roles = {address: each["roles"] for address, each in self.members().items()}
            return next((node for node in self.nodes if "Primary Node" in roles.get(node.address, ())), None)

        first = until(primary)
        return first, next(node for node in self.nodes if node is not first)

    def listening(self):
        processes = (psutil.Process(each.pid) for each in (self.zookeeper, *self.nodes))
        return [c.laddr for each in processes for c in each.net_connections() if c.status == "LISTEN"]

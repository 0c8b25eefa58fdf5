"""Apache Kafka in KRaft mode, run from its makers' Maven artifacts."""

import fcntl
import hashlib
import os
import secrets
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from infra.server import Missing, Server, free_port, run

HERE = Path(__file__).resolve().parent
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")

# The quick compiler and the simplest collector start soonest, and leave the cores to the services.
JVM = ["-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


@dataclass(frozen=True)
class Secured:
    """A second listener, which requires TLS and a login by PLAIN or SCRAM."""

    keystore: Path
    """PEM: a PKCS #8 key, then its certificate for 127.0.0.1."""
    username: str
    password: str = field(repr=False)


def jars() -> Path:
    """Fetched once for each version of the pom, into the user's cache."""
    pom = HERE / "pom.xml"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidebell"
    folder = cache / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            if not shutil.which("mvn"):
                raise Missing("Maven is not installed: apt-get install maven")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            run(["mvn", "-B", "-q", "-f", str(pom), "dependency:copy-dependencies", f"-DoutputDirectory={partial}"])
            partial.rename(folder)
    return folder


class Broker(Server):
    ready_line = "Kafka Server started"

    def __init__(self, folder: Path, java: list[str], node: int, controllers: list[int], secured: Secured | None):
        self.address = f"127.0.0.1:{free_port()}"
        self.secured_address = f"127.0.0.1:{free_port()}" if secured else ""
        listeners = f"PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{controllers[node]}"
        if secured:
            listeners += f",SASL_SSL://{self.secured_address}"
        replicas = min(3, len(controllers))
        settings = {
            "process.roles": "broker,controller",
            "node.id": node,
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{port}" for n, port in enumerate(controllers)),
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 2,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": 2,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": replicas // 2 + 1,
            "group.initial.rebalance.delay.ms": 0,
            # A killed broker's partitions move, and it may register again, once its session has run out.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "log.segment.delete.delay.ms": 1000,
            "num.network.threads": 2,
            "num.io.threads": 4,
        } | (_secured_settings(secured) if secured else {})
        folder.mkdir()
        self._java, self._config = java, folder / "server.properties"
        self._config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        super().__init__(folder, [*java, "kafka.Kafka", str(self._config)])

    def format(self, options: list[str]) -> None:
        run([*self._java, "kafka.tools.StorageTool", "format", "--config", str(self._config), *options])


def _secured_settings(secured: Secured) -> dict[str, object]:
    modules, listener = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
    plain = f'{modules}.plain.PlainLoginModule required user_{secured.username}="{secured.password}";'
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": secured.keystore,
        "sasl.enabled.mechanisms": ",".join(["PLAIN", *SCRAM]),
        f"{listener}.plain.sasl.jaas.config": plain,
    } | {f"{listener}.{name.lower()}.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;" for name in SCRAM}


class Kafka:
    """Every broker is a controller too, so three of them survive the loss of any one."""

    def __init__(self, brokers: int = 1, secured: Secured | None = None) -> None:
        if not shutil.which("java"):
            raise Missing("Java 17 or later is not installed: apt-get install default-jre-headless")
        java = ["java", *JVM, f"-Dlog4j2.configurationFile={HERE / 'log4j2.properties'}", "-cp", f"{jars()}/*"]
        self.folder = Path(tempfile.mkdtemp(prefix="tidebell-kafka-"))
        controllers = [free_port() for _ in range(brokers)]
        self.brokers = [Broker(self.folder / str(n), java, n, controllers, secured) for n in range(brokers)]
        self.address = ",".join(broker.address for broker in self.brokers)
        self.secured_address = ",".join(broker.secured_address for broker in self.brokers) if secured else ""

        options = [f"--cluster-id={secrets.token_urlsafe(16)}"]
        if secured:
            options += [f"--add-scram={name}=[name={secured.username},password={secured.password}]" for name in SCRAM]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda broker: broker.format(options), self.brokers))

    def start(self) -> None:
        for broker in self.brokers:
            broker.launch()
        for broker in self.brokers:
            broker.start()

    def stop(self) -> None:
        # All at once: the last of a quorum would wait in vain for leave to go.
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.stop, self.brokers))

    def kill(self) -> None:
        for broker in self.brokers:
            broker.kill()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

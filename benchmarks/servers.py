"""The activities that reach files and other servers. The servers are the tests' own, on loopback."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, expect, running, until
from benchmarks.trials import Feature, Trial, in_each_mode
from tests.support.processes import Deployment
from tests.support.servers import (
    AlertmanagerServer,
    FileServer,
    Mailbox,
    Request,
    Response,
    WebServer,
    serve_ftp,
    serve_sftp,
    serve_smtp,
)

SLOW_ANSWER_SECONDS = 1
CONTENT = "a,b\n" * 100


def _fill(folder: Path, count: int, prefix: str = "") -> None:
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (path := folder / f"{prefix}{number}.csv").write_text(CONTENT)
        os.utime(path, (1e9, 1e9))


def _expect_copies(folder: Path, count: int) -> None:
    expect([path.read_text() for path in folder.iterdir()] == [CONTENT] * count, "every file arrived whole")


def _fetch(activity: str, server: FileServer, trial: Trial) -> None:
    _fill(source := server.root / trial.name, trial.size)
    inputs = {"from": f"{server.url}/{trial.name}/*.csv", "to": f"{trial.folder}/"}
    trial.define({"do": activity, "with": inputs | server.inputs})
    trial.run([{}])
    _expect_copies(trial.folder, trial.size)
    _expect_copies(source, trial.size if activity == "copy_files" else 0)


def _upload(server: FileServer, trial: Trial) -> None:
    """Into a folder that holds as many other files."""
    _fill(trial.folder, trial.size)
    _fill(server.root / trial.name, trial.size, "old-")
    inputs = {"from": f"{trial.folder}/*", "to": f"{server.url}/{trial.name}/", "overwrite": False}
    trial.define({"do": "copy_files", "with": inputs | server.inputs})
    trial.run([{}])
    _expect_copies(server.root / trial.name, 2 * trial.size)


def _remove(activity: str, inputs: dict[str, str], server: FileServer, trial: Trial) -> None:
    _fill(folder := server.root / trial.name, trial.size)
    trial.define({"do": activity, "with": {"path": f"{server.url}/{trial.name}/*.csv"} | inputs | server.inputs})
    trial.run([{}])
    _expect_copies(folder, 0)


def _http(server: WebServer, seconds: float, trial: Trial) -> None:
    bodies = []

    def echo(request: Request) -> Response:
        time.sleep(seconds)
        bodies.append(request.body)
        return Response(200, request.body)

    server.routes["/echo"] = echo
    trial.define({"do": "http", "with": {"url": f"{server.url}/echo", "method": "POST", "json": "${{ event.n }}"}})
    expect(trial.outputs(trial.run()[1])["body"] == "1", "the response")
    expect(sorted(map(int, bodies)) == list(range(trial.size)), "one request each")


def _email(mailbox: Mailbox, trial: Trial) -> None:
    mailbox.mails.clear()
    mail = {"to": "ops@example.com", "from": "tidebell@example.com", "subject": "No. ${{ event.n }}", "body": CONTENT}
    trial.define({"do": "email", "with": mail | {"server": mailbox.url}})
    trial.run()
    numbers = sorted(int(it.message["Subject"].removeprefix("No. ")) for it in mailbox.mails)
    expect(numbers == list(range(trial.size)), "one message each")


def _silences(alertmanager: AlertmanagerServer, trial: Trial) -> None:
    """Each work item silences one computer, and at the end one releases them all."""
    trial.define({"do": "set_maintenance_mode", "with": {"computers": "host-${{ event.n }}", "holder": trial.name}})
    trial.run()
    expect(len(alertmanager.silences()) == trial.size, "one silence each")
    trial.define({"do": "clear_maintenance_mode", "with": {"holder": trial.name}})
    with trial.timing():
        trial.client.publish(trial.name, source="/benchmark")
        until(lambda: not alertmanager.silences(), every=0.2)


def activities(scale: float) -> Iterator[Figure]:
    with ExitStack() as held:

        def folder() -> Path:
            return Path(held.enter_context(tempfile.TemporaryDirectory(prefix="tidebell-benchmark-")))

        root, web = folder(), held.enter_context(WebServer(folder()))
        ssh_url, ssh_inputs = held.enter_context(serve_sftp(folder()))
        sites = {
            "local": (FileServer(str(root), root, {}), 2000),
            "SFTP": (FileServer(f"{ssh_url}{root}", root, ssh_inputs), 500),
            "FTP": (held.enter_context(serve_ftp(folder(), None)), 500),
            "HTTP": (FileServer(web.url, web.root, {}), 500),
        }
        works = {
            "copy_files from": partial(_fetch, "copy_files"),
            "copy_files to": _upload,
            "move_files from": partial(_fetch, "move_files"),
            "delete_files,": partial(_remove, "delete_files", {}),
            "clean_up,": partial(_remove, "clean_up", {"older_than": "30d"}),
        }
        features = [
            Feature(f"{action} {site}", partial(work, server), large)
            for site, (server, large) in sites.items()
            for action, work in works.items()
            if (action, site) not in (("copy_files to", "HTTP"), ("copy_files to", "local"))
        ]
        alertmanager = held.enter_context(AlertmanagerServer(folder()))
        features += [
            Feature("http", partial(_http, web, 0), 1000),
            Feature("email", partial(_email, held.enter_context(serve_smtp())), 500),
            Feature("Alertmanager silences", partial(_silences, alertmanager), 1000),
        ]

        def prepared(deployment: Deployment) -> list[Feature]:
            alertmanager.crash()
            alertmanager.start()
            process = deployment.processes["work-items"]
            process.signal()
            process.environment["TIDEBELL_ALERTMANAGER_URL"] = alertmanager.url
            process.start()
            process.wait_until_healthy()
            return features

        yield from in_each_mode(prepared, scale)


def overlapping_http(scale: float) -> Iterator[Figure]:
    with running() as deployment, WebServer(deployment.folder) as server:
        _http(server, SLOW_ANSWER_SECONDS, trial := Trial(deployment, 200))
        yield Figure(f"200 http steps that each take {SLOW_ANSWER_SECONDS} s", trial.seconds, "s")

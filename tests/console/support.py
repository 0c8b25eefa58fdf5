"""What the console's tests share."""

import threading
from contextlib import contextmanager
from pathlib import Path

import httpx

from tidebell.client import Client

ESTATE = (Path(__file__).parent / "estate.yaml").read_text()


def fill(system):
    """Thursday noon, with two windows open, and work items that completed, failed and wait."""
    system.apply(ESTATE, reason="First definitions")
    system.advance("2027-01-05T06:00:00Z")
    system.jump("2027-01-05T07:30:00Z")
    system.apply(ESTATE.replace("for: 5m", "for: 10m").replace("every: 2h", "every: 3h"), reason="Slower reboots")
    system.advance("2027-01-07T10:45:00Z")
    system.emit("Deploy.Requested", {"group": "Web Farm", "version": "4.2.0"})
    system.emit("Deploy.Requested", {"group": "Web Form", "version": "4.2.1"})
    system.advance("2027-01-07T11:00:00Z")


@contextmanager
def turning(system):
    """The services take their turns on another thread, while the test's own drives a browser."""
    done = threading.Event()

    def turn():
        while not done.wait(0.01):
            for loop in [loop for replicas in system.replicas.values() for loop in replicas]:
                loop.step()

    thread = threading.Thread(target=turn)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def new_token(system, name, *roles):
    return system.client.post("tokens", {"name": name, "roles": roles})["secret"]


def client_with(system, *roles):
    return Client(system.url, new_token(system, "-".join(roles), *roles), user="someone")


def sign_in_link(client):
    return client.url + client.post("sign-in-links", {})["path"]


def web(url, token=None):
    """A plain HTTP client that keeps cookies."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, verify=False, trust_env=False, timeout=60)


def operations(system):
    paths = web(system.url).get("/openapi.json").json()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods} - {"GET /healthz"}

"""Tokens, roles, sessions, and what a browser must not be tricked into."""

import socket

import httpx
import pytest

from tests.console.support import client_with, new_token, operations, sign_in_link, web
from tests.support.system import TOKEN
from tidebell.client import Client
from tidebell.errors import TidebellError
from tidebell.listening import Listener
from tidebell_console.app import create_app
from tidebell_contracts import topics
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.log import Message

APPLYING = {
    "POST /api/applies",
    "POST /api/rollback",
    "POST /api/workflows/promote",
    "POST /api/workflows/retire",
    "POST /api/timetables/edit",
    "GET /api/tokens",
    "POST /api/tokens",
    "POST /api/tokens/revoke",
}
READING = {"POST /api/previews", "POST /api/sign-in-links", "POST /api/sign-out"}
EMITTING = {"POST /api/events"}


def answered_with(status, system, token):
    """No body is sent, so that nothing is changed by the calls that are allowed."""
    client = web(system.url, token)
    return {it for it in operations(system) if client.request(*it.split()).status_code == status}


@pytest.fixture
def replica(system):
    """A second console, which shares only the log and the root token with the first."""
    listener = Listener("127.0.0.1", 0)
    runtime = system.runtime._replace(definitions=Definitions(system.runtime.log))
    with listener.serving(create_app(runtime, TOKEN, lambda: None, ["Tidebell.example"])):
        yield listener.url


def test_each_role_is_refused_what_it_may_not_do(embedded):
    every = operations(embedded)
    reading = {it for it in every if it.startswith("GET")} - APPLYING | READING
    allowed = {"read": reading, "emit": EMITTING, "operate": every - APPLYING - EMITTING, "apply": every}
    assert every > APPLYING | READING | EMITTING | {"GET /metrics", "POST /api/schedules/run-now"}
    for role, its in allowed.items():
        assert answered_with(403, embedded, new_token(embedded, role, role)) == every - its, role
    for token in (None, "wrong"):
        assert answered_with(401, embedded, token) == every


def test_only_the_health_check_the_sign_in_page_and_the_description_are_open(embedded):
    client = web(embedded.url)
    for path in ("/healthz", "/sign-in", "/openapi.json", "/static/layout.css"):
        assert client.get(path).status_code == 200
    for path in ("/", "/calendar", "/tokens", "/work-items/abc", "/nothing"):
        assert client.get(path).headers["location"].startswith("/sign-in")
    policy = client.get("/sign-in").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize(("path", "status"), [("/api/applies", b"401"), ("/sign-in", b"413")])
def test_a_stranger_is_refused_before_the_body_is_read(embedded, path, status):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50000000\r\n"
    with socket.create_connection(("127.0.0.1", httpx.URL(embedded.url).port), timeout=20) as connection:
        connection.sendall(f"{head}Content-Type: application/x-www-form-urlencoded\r\n\r\n".encode())
        assert connection.recv(100).split()[1] == status


def test_a_revoked_token_and_its_sessions_end_on_every_replica(system, replica):
    secret = new_token(system, "night-shift", "operate")
    browser = web(system.url)
    browser.post("/sign-in", data={"token": secret})
    (session,) = browser.cookies.values()
    elsewhere = web(replica)
    elsewhere.cookies.set(f"tidebell_{httpx.URL(replica).port}", session)
    assert elsewhere.get("/api/status").status_code == web(replica, secret).get("/api/status").status_code == 200

    system.post("tokens/revoke", name="night-shift")
    (created, _) = system.runtime.log.read(topics.DEFINITIONS, {})
    system.runtime.log.publish([Message(topics.DEFINITIONS, "repeat", created.value)])
    new_token(system, "night-shift", "operate")

    assert elsewhere.get("/api/status").status_code == web(replica, secret).get("/api/status").status_code == 401
    assert secret not in str(system.messages(topics.DEFINITIONS))
    system.settle()
    assert system.messages(topics.DEAD_LETTERS) == []


def test_a_link_works_once_on_any_replica_and_expires(system, replica):
    path, unused = (system.client.post("sign-in-links", {})["path"] for _ in range(2))
    browser = web(replica)
    cookie = browser.get(path).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie
    assert browser.get("/").status_code == 200
    assert web(system.url).get(path).status_code == 401

    system.jump("16m")
    assert web(system.url).get(unused).status_code == 401
    assert browser.get("/").status_code == 200
    system.jump("12h")
    assert browser.get("/").status_code == 303


def test_a_ticket_serves_only_its_own_purpose(embedded):
    browser = web(embedded.url)
    link = sign_in_link(client_with(embedded, "read"))
    browser.get(sign_in_link(embedded.client))
    ((name, session),) = browser.cookies.items()
    code = httpx.URL(link).params["code"]
    mixed = f"{session.split('.')[0]}.{code.split('.')[1]}"
    for wrong in (code, mixed, "", "e30.x", "W1tdLFtdLFtdLFtdXQ.x"):
        assert web(embedded.url).get("/api/status", headers={"Cookie": f"{name}={wrong}"}).status_code == 401
    assert web(embedded.url).get("/sign-in", params={"code": session}).status_code == 401
    assert browser.post("/api/sign-in-links", headers={"Tidebell-Console": "1"}).status_code == 403


def test_signing_out_ends_the_session_even_for_a_copy_of_its_cookie(embedded):
    browser = web(embedded.url)
    browser.get(sign_in_link(embedded.client))
    assert browser.post("/api/sign-out", headers={"Tidebell-Console": "1"}).status_code == 200
    assert browser.cookies
    assert browser.get("/api/status").status_code == 401


def test_another_site_can_not_act_through_a_session(embedded):
    browser, own = web(embedded.url), {"Tidebell-Console": "1"}
    browser.get(sign_in_link(embedded.client))

    def status(headers):
        return browser.post("/api/tokens", json={"name": "new", "roles": ["read"]}, headers=headers).status_code

    assert status({}) == status(own | {"Sec-Fetch-Site": "same-site"}) == status(own | {"Origin": "null"}) == 403
    assert status(own | {"Origin": embedded.url}) == 200
    assert (
        browser.post("/sign-in", data={"token": TOKEN}, headers={"Origin": "http://other.example"}).status_code == 403
    )


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/work-items?state=failed", "/work-items?state=failed"), ("//other.example", "/"), ("/\\other.example", "/")],
)
def test_signing_in_leads_only_to_the_consoles_own_pages(embedded, wanted, reached):
    headers = {"X-Forwarded-Proto": "https"}
    answer = web(embedded.url).post("/sign-in", data={"token": TOKEN, "next": wanted}, headers=headers)
    assert answer.headers["location"] == reached
    assert "Secure" in answer.headers["set-cookie"]


@pytest.mark.parametrize("environment", ["embedded"], indirect=True)
def test_it_answers_only_to_names_that_it_was_given(replica):
    hosts = {"localhost:1": 200, "[::1]:1": 200, "tidebell.example": 200, "other.example": 400, "[": 400, "": 400}
    client = web(replica, TOKEN)
    assert {host: client.get("/api/status", headers={"Host": host}).status_code for host in hosts} == hosts
    assert client.get("/healthz", headers={"Host": "other.example"}).status_code == 200


def test_the_record_names_the_token_whoever_the_caller_claims_to_be(embedded):
    client = Client(embedded.url, new_token(embedded, "pipeline", "apply"), user="boss via root")
    embedded.call(client.apply, {"schedules": {"S": {"every": "1h"}}})
    assert embedded.client.get("applies")["items"][0]["actor"] == "boss via root via pipeline"
    for name in ("pipeline", "root"):
        with pytest.raises(TidebellError, match="already"):
            new_token(embedded, name, "read")

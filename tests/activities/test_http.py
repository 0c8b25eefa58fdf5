import itertools
import json
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.activities.steps import HOSTILE, fail, run, secret, spliced, started, succeed, value
from tests.support.servers import LOOPBACK, Response, WebServer, eventually
from tidebell_activities import StepFailed
from tidebell_activities.urls import splice_url


def test_a_request_and_its_response(http_server):
    http_server.routes["/jobs"] = Response(201, b'{"id": 7}', {"X-Queue": "slow"})
    inputs = {"method": "post", "url": f"{http_server.url}/jobs?a=1", "query": {"b": [2, True]}, "json": {"n": [1]}}
    outputs = succeed("http", inputs)
    assert (outputs["status"], outputs["body"], outputs["json"]) == (201, '{"id": 7}', {"id": 7})
    assert outputs["headers"]["x-queue"] == "slow"
    (request,) = http_server.requests
    assert (request.method, request.target, json.loads(request.body)) == ("POST", "/jobs?a=1&b=2&b=true", {"n": [1]})
    assert (request.headers["Content-Type"], request.headers["Idempotency-Key"]) == ("application/json", "item-1.step")


def test_an_unexpected_status_fails_with_its_outputs(http_server):
    http_server.routes["/health"] = Response(503, b"starting")
    url = f"{http_server.url}/health"
    outputs, error = run("http", {"url": url})
    assert (outputs["status"], outputs["json"], error) == (503, None, f"GET {url} answered 503. starting")
    assert succeed("http", {"url": url, "ok_statuses": 503})["body"] == "starting"


def test_values_stay_text(http_server):
    text = value(HOSTILE)
    url = spliced(value(http_server.url), "/hosts/", text, "?q=", text)
    run("http", {"url": url, "headers": {"X-Note": spliced(value("ä\r\nX-Admin: yes"))}, "json": [spliced(text)]})
    (request,) = http_server.requests
    target = urlsplit(request.target)
    assert [unquote(segment) for segment in target.path.split("/")] == ["", "hosts", HOSTILE]
    assert (parse_qs(target.query), json.loads(request.body)) == ({"q": [HOSTILE]}, [HOSTILE])
    assert "X-Admin" not in request.headers and request.headers["X-Note"].endswith(" X-Admin: yes")


@pytest.mark.parametrize(
    ("parts", "url"),
    [
        ([value("https://a.test/b?c=d")], "https://a.test/b?c=d"),
        (["https://", value("a.test:8443"), "/b"], "https://a.test:8443/b"),
        (["https://", value("b.test/#"), ".a.test/"], "https://b.test%2F%23.a.test/"),
        (["https://a.test/../", value("b"), "?c=", value("")], "https://a.test/../b?c="),
        (["https://u:", secret("p/@"), "@a.test/", secret("T0/B0")], "https://u:p%2F%40@a.test/T0/B0"),
    ],
)
def test_splicing(parts, url):
    assert splice_url(spliced(*parts)) == url


@pytest.mark.parametrize(
    "parts",
    [
        ["https://a.test/b/", value(".."), "/c"],
        ["https://a.test/b/", value("."), value(".")],
        ["https://a.test/items/", value("")],
        [value("https://a.test"), value(".b.test")],
    ],
)
def test_a_value_cannot_address_something_else(parts):
    with pytest.raises(StepFailed):
        splice_url(spliced(*parts))


def test_headers_follow_a_redirect_only_on_the_same_server(http_server, tmp_path):
    with WebServer(tmp_path) as other:
        http_server.routes["/old"] = Response(302, headers={"Location": "/new"})
        http_server.routes["/new"] = Response(307, headers={"Location": f"{other.url}/"})
        inputs = {"url": f"{http_server.url}/old", "headers": {"X-Api-Key": spliced(secret("KEY"))}}
        assert succeed("http", inputs, TIDEBELL_SECRET_KEY="zzz")["status"] == 200
        assert [request.headers["X-Api-Key"] for request in http_server.requests + other.requests] == [
            "zzz",
            "zzz",
            None,
        ]
        assert "answered 307" in fail("http", {"method": "POST", "url": f"{http_server.url}/new", "body": "private"})
        assert len(other.requests) == 1


def test_redirects_are_bounded(http_server):
    http_server.routes["/loop"] = Response(302, headers={"Location": "/loop"})
    assert "more than 10 redirects" in fail("http", {"url": f"{http_server.url}/loop"})


def test_certificates_are_verified(https_server, certificates):
    assert "CERTIFICATE_VERIFY_FAILED" in fail("http", {"url": https_server.url})
    assert succeed("http", {"url": https_server.url, "ca_file": certificates.ca_file})["status"] == 200
    assert succeed("http", {"url": https_server.url}, TIDEBELL_CA_FILE=certificates.ca_file)["status"] == 200


def test_an_endless_body_is_cut(http_server):
    http_server.routes["/stream"] = Response(body=itertools.repeat(b"x" * 65536))
    body = succeed("http", {"url": f"{http_server.url}/stream"})["body"]
    assert body.endswith("[cut: the rest]\n") and len(body) <= 64 * 1024


def test_a_secret_url_reaches_no_log_or_message(http_server, caplog):
    caplog.set_level(logging.DEBUG)
    error = fail("http", {"url": spliced(secret("HOOK"))}, TIDEBELL_SECRET_HOOK=f"{http_server.url}/zzz?v=1")
    assert "answered 404" in error and "zzz" not in error + caplog.text


def test_a_refused_connection_names_the_address():
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        address = f"{LOOPBACK}:{closed.getsockname()[1]}"
        assert fail("http", {"url": f"http://user:pw@{address}/"}).startswith(f"GET http://{address}/ failed: ")


def test_two_hundred_requests_overlap(http_server):
    all_arrived = threading.Barrier(200, timeout=60)
    http_server.routes["/slow"] = lambda request: Response(body=str(all_arrived.wait()).encode())
    with ThreadPoolExecutor(200) as pool:
        answers = pool.map(lambda _: succeed("http", {"url": f"{http_server.url}/slow"})["json"], range(200))
        assert sorted(answers) == list(range(200))


@pytest.mark.parametrize("kind", ["http_server", "https_server"])
def test_a_stop_breaks_off_a_waiting_request(request, kind):
    server, release = request.getfixturevalue(kind), threading.Event()
    server.routes["/hang"] = lambda request: release.wait(100) and Response()
    with started("http", {"url": f"{server.url}/hang", **server.inputs}) as (step, outcome):
        eventually(lambda: server.requests)
        assert step.stop()
        assert outcome.result(30).error
    release.set()

"""What is particular to each protocol."""

import shutil
import socket
from pathlib import Path

import pytest

from tests.activities.steps import fail, secret, spliced, started, succeed, value
from tests.activities.trees import plant, tree
from tests.support.servers import LOOPBACK, PASSWORD, USER, Response
from tidebell_activities.files import sftp
from tidebell_activities.files.ftp import FtpSite, parse_listing


def test_sftp_host_keys_are_verified(sftp_server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    plant(sftp_server.root, {"a": "1"})
    known, key = Path(sftp_server.inputs["known_hosts"]), Path(sftp_server.inputs["key_file"])
    inputs = {"from": f"{sftp_server.url}/a", "to": f"{tmp_path}/b", "key_file": str(key)}
    assert "not found in known_hosts" in fail("copy_files", inputs)

    another_key = key.with_name("authorized_keys").read_text()
    plant(tmp_path, {".ssh/known_hosts": f"{known.read_text().split()[0]} {another_key}\n"})
    assert "does not match" in fail("copy_files", inputs)

    shutil.copy(known, tmp_path / ".ssh/known_hosts")
    assert succeed("copy_files", inputs)["count"] == 1


def test_a_private_file_stays_private(sftp_server, tmp_path):
    (tmp_path / "key").touch(0o600)
    succeed("copy_files", {"from": f"{tmp_path}/key", "to": sftp_server.url, **sftp_server.inputs})
    succeed("copy_files", {"from": f"{sftp_server.url}/key", "to": f"{tmp_path}/back", **sftp_server.inputs})
    assert (tmp_path / "back").stat().st_mode & 0o777 == 0o600


def test_a_stop_breaks_off_a_silent_sftp_server(tmp_path, monkeypatch):
    monkeypatch.setattr(sftp, "STOP_GRACE_SECONDS", 0.1)
    with socket.create_server((LOOPBACK, 0)) as silent:
        inputs = {"from": f"sftp://user:pw@{LOOPBACK}:{silent.getsockname()[1]}/a", "to": str(tmp_path)}
        with started("copy_files", inputs) as (step, outcome), silent.accept()[0] as connection:
            assert connection.recv(100).startswith(b"SSH-")
            assert step.stop()
            assert "Could not connect" in outcome.result(30).error


def test_ftps_certificates_are_verified(ftps_server, tmp_path):
    assert "CERTIFICATE_VERIFY_FAILED" in fail("copy_files", {"from": f"{ftps_server.url}/a", "to": str(tmp_path)})


def test_an_ftp_password_comes_from_a_secret(ftp_server, tmp_path):
    plant(ftp_server.root, {"a": "1"})
    address = ftp_server.url.partition("@")[2]
    inputs = {"from": spliced(f"ftp://{USER}:", secret("FTP"), f"@{address}/a"), "to": str(tmp_path)}
    error = fail("copy_files", inputs, TIDEBELL_SECRET_FTP="wrong")
    assert error.startswith(f"Could not connect to ftp://{address}: 530")
    assert succeed("copy_files", inputs, TIDEBELL_SECRET_FTP=PASSWORD)["count"] == 1


def test_a_line_break_adds_no_ftp_command(ftp_server, tmp_path):
    plant(ftp_server.root, {"keep": "1"})
    plant(tmp_path, {"a": "2"})
    fail("copy_files", {"from": f"{tmp_path}/a", "to": spliced(f"{ftp_server.url}/", value("x\r\nDELE keep"))})
    assert tree(ftp_server.root) == {"keep": "1"}


@pytest.mark.parametrize(
    ("line", "entries"),
    [
        ("-rw-r--r--    1 1000     1000         12 Jan 02 09:30 a 1 Jan 02 2020 b", {"a 1 Jan 02 2020 b": "file"}),
        ("drwxr-xr-x   2 ftp ftp 4096 Mar  5  2020 old", {"old": "folder"}),
        ("drwxr-xr-x    2 1        1            4096 Jan 02 09:46 new", {"new": "folder"}),
        ("-rw-r--r--    1 ftp      50           2048 Jan 02 09:46 a", {"a": "file"}),
        ("lrwxrwxrwx   1 ftp ftp    4 Mar  5  2020 latest -> a", {"latest": "link"}),
        ("01-02-27  09:30AM       <DIR>          My Folder", {"My Folder": "folder"}),
        ("01-02-27  09:30AM                 1024 a.csv", {"a.csv": "file"}),
        ("total 8", {}),
    ],
)
def test_ftp_listings(line, entries):
    assert parse_listing(f"{line}\r\n") == entries


def test_http_wildcards_follow_the_index_page(https_server, tmp_path):
    plant(https_server.root, {"in/a b.csv": "1", "in/sub/c.csv": "2", "in/d.txt": "3"})
    inputs = {"from": f"{https_server.url}/in/**/*.csv", "to": str(tmp_path), **https_server.inputs}
    succeed("move_files", inputs)
    assert (tree(tmp_path), tree(https_server.root)) == ({"a b.csv": "1", "sub/c.csv": "2"}, {"in/d.txt": "3"})
    assert "No file matches" in fail("copy_files", inputs | {"from": f"{https_server.url}/in/missing.csv"})


def test_an_index_page_cannot_lead_elsewhere(http_server, tmp_path):
    plant(http_server.root, {"in/a": "1", "private": "2"})
    links = ["a", "../private", "%2E%2E%2Fprivate", "%2E%2E/", "/private", "?sort=name", "http://other.invalid/in/b"]
    http_server.routes["/in/"] = Response(body="".join(f'<a href="{link}">' for link in links).encode())
    succeed("copy_files", {"from": f"{http_server.url}/in/**", "to": f"{tmp_path}/out/"})
    assert tree(tmp_path) == {"out/a": "1"}


def test_a_broken_download_leaves_the_old_file(http_server, tmp_path):
    plant(tmp_path, {"a": "old"})
    http_server.routes["/a"] = Response(body=b"half", headers={"Content-Length": "8"})
    assert "failed" in fail("move_files", {"from": f"{http_server.url}/a?signature=1", "to": str(tmp_path)})
    assert tree(tmp_path) == {"a": "old"}
    assert {request.target for request in http_server.requests} == {"/a?signature=1"}
    assert "DELETE" not in {request.method for request in http_server.requests}


def test_a_file_that_grows_while_it_is_moved_is_not_deleted(http_server, tmp_path):
    content = bytearray(b"1")

    def grow(request):
        response = Response(body=bytes(content), headers={"Content-Length": str(len(content))})
        content.extend(b"2" if request.method == "GET" else b"")
        return response

    http_server.routes["/a"] = grow
    assert "changed while it was copied" in fail("move_files", {"from": f"{http_server.url}/a", "to": str(tmp_path)})
    assert "DELETE" not in {request.method for request in http_server.requests}


def test_http_is_no_destination(http_server, tmp_path):
    plant(tmp_path, {"a": "1"})
    assert "cannot be a destination" in fail("move_files", {"from": f"{tmp_path}/a", "to": f"{http_server.url}/"})


def test_an_ftp_folder_is_listed_once_however_many_names_are_looked_up(ftp_server, tmp_path, monkeypatch):
    listed, entries = [], FtpSite.entries
    monkeypatch.setattr(FtpSite, "entries", lambda site, folder: listed.append(folder) or entries(site, folder))
    plant(tmp_path, {f"{n}.csv": "1" for n in range(5)})
    inputs = {"from": f"{tmp_path}/*", "to": f"{ftp_server.url}/in/", "overwrite": False}
    assert succeed("copy_files", inputs)["count"] == 5
    assert listed == ["/in"]
    assert "exists already" in fail("copy_files", inputs)

"""What holds on every kind of site."""

import os
import time
import tracemalloc

import pytest

from tests.activities.steps import fail, run, spliced, succeed, value
from tests.activities.trees import plant, tree
from tests.support.servers import FileServer
from tidebell_activities import Context


@pytest.fixture(params=["local", "sftp_server", "ftp_server", "ftps_server"])
def site(request, tmp_path_factory):
    if request.param == "local":
        root = tmp_path_factory.mktemp("local")
        return FileServer(str(root), root, {})
    return request.getfixturevalue(request.param)


def test_files_are_copied_there_and_moved_back(site, tmp_path):
    files = {"a.csv": "a", "b ü#%20[1].csv": "", "sub/c.csv": "c\r\n\n"}
    plant(tmp_path / "out", files | {"other.txt": "", ".hidden.csv": ""})
    plant(site.root, {"in/box/a.csv": "old"})
    outputs = succeed("copy_files", {"from": f"{tmp_path}/out/**/*.csv", "to": f"{site.url}/in/box", **site.inputs})
    assert outputs["count"] == 3 and tree(site.root / "in/box") == files

    outputs = succeed("move_files", {"from": f"{site.url}/in/box/**", "to": f"{tmp_path}/back/", **site.inputs})
    assert outputs["files"] == [f"{tmp_path}/back/{name}" for name in files]
    assert (tree(tmp_path / "back"), tree(site.root)) == (files, {})


def test_one_file_is_renamed_and_deleted_and_then_missing(site):
    plant(site.root, {"a": "1"})
    move = {"from": f"{site.url}/a", "to": f"{site.url}/new/folder/b", **site.inputs}
    succeed("move_files", move)
    assert tree(site.root) == {"new/folder/b": "1"}
    assert "No file matches" in fail("move_files", move)
    assert succeed("move_files", move | {"min_files": 0}) == {"count": 0, "files": []}
    assert succeed("delete_files", {"path": move["to"], **site.inputs})["count"] == 1
    assert tree(site.root) == {}


def test_no_move_loses_a_file(site):
    files = {"a/x": "1", "b/x": "2"}
    plant(site.root, files)
    url = site.url
    for source, destination, message in [
        (f"{url}/a/x", f"{url}/a/", "both a source and a destination"),
        (f"{site.root}/a/x", f"{url}/a/x", "both a source and a destination" if url[0] == "/" else "the same file"),
        ([f"{url}/a/x", f"{url}/b/*"], f"{url}/c/", "would become"),
    ]:
        assert message in fail("move_files", {"from": source, "to": destination, **site.inputs})
        assert tree(site.root) == files


def test_clean_up_deletes_only_old_files_and_follows_no_link(site):
    plant(site.root, dict.fromkeys(["logs/old.log", "logs/old.txt", "logs/sub/old.log", "keep/old.log"], ""))
    for name in tree(site.root):
        os.utime(site.root / name, (0, time.time() - 3 * 86400))
    plant(site.root, {"logs/new.log": ""})
    (site.root / "logs/folder").symlink_to(site.root / "keep")
    (site.root / "logs/link.log").symlink_to(site.root / "keep/old.log")
    inputs = {"path": f"{site.url}/logs/*.log", "older_than": "2d", **site.inputs}
    assert succeed("clean_up", inputs | {"dry_run": True, "recursive": True})["count"] == 2
    assert succeed("clean_up", inputs)["count"] == 1
    assert succeed("clean_up", inputs | {"path": f"{site.url}/logs", "recursive": True})["count"] == 2
    assert set(tree(site.root)) == {"logs/new.log", "keep/old.log"}

    through_link = spliced(f"{site.url}/logs/", value("folder"), "/*")
    assert succeed("delete_files", {"path": through_link, **site.inputs})["count"] == 0


def test_a_value_is_a_name_and_not_a_wildcard(site):
    plant(site.root, {"in/a": "", "in/*": "", "in/$(b) 'c\".txt": ""})
    paths = [spliced(f"{site.url}/in/", value("*")), spliced(f"{site.url}/in/", value("$(b) 'c\""), ".*")]
    assert succeed("delete_files", {"path": paths, **site.inputs})["count"] == 2
    assert set(tree(site.root)) == {"in/a"}


def test_a_stopped_move_leaves_the_source_and_no_part(site, http_server, monkeypatch):
    plant(http_server.root, {"big": "x" * 3_000_000})
    plant(site.root, {"big": "old"})
    checkpoint = Context.checkpoint

    def stop_once_begun(context):
        if any(part.stat().st_size for part in site.root.glob(".*.part")):
            context.stop()
        time.sleep(0.005)
        checkpoint(context)

    monkeypatch.setattr(Context, "checkpoint", stop_once_begun)
    outcome = run("move_files", {"from": f"{http_server.url}/big", "to": f"{site.url}/", **site.inputs})
    assert outcome == ({"count": 0, "files": []}, "The step was stopped.")
    assert tree(site.root) == {"big": "old"} and (http_server.root / "big").exists()


def test_files_are_streamed(site):
    content = os.urandom(1_000_000) * 30
    (site.root / "big").write_bytes(content)
    plant(site.root, {"small": "imports what is needed"})
    succeed("copy_files", {"from": f"{site.url}/small", "to": f"{site.url}/copy", **site.inputs})
    tracemalloc.start()
    try:
        succeed("copy_files", {"from": f"{site.url}/big", "to": f"{site.url}/copy", **site.inputs})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 15_000_000
    assert (site.root / "copy").read_bytes() == content

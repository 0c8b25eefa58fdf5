"""Paths that are refused. Even with a guard broken, none of these could match a file outside the test's folder."""

import errno
from pathlib import Path
from uuid import uuid4

import pytest

from tests.activities.steps import fail, spliced, succeed, value
from tests.activities.trees import plant, tree
from tidebell_activities import StepFailed
from tidebell_activities.files.local import LocalSite
from tidebell_activities.files.location import locate

NOTHING = f"{uuid4()}-*"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([value("")], "is empty"),
        ([value(""), "/*"], "is empty"),
        (["/data/", value(""), "/*"], "is empty"),
        (["/data/", value("."), "/*"], "is empty"),
        (["/data/", value(""), "*.log"], "is empty"),
        ([value("/"), "/*"], "names no file"),
        (["/data/", value("../etc/x")], "cannot climb"),
        (["/data/", value("a/../../x")], "cannot climb"),
        (["/data/.", value("."), "/x"], "cannot climb"),
        ([value("/data/../x")], "cannot climb"),
        ([value("sftp://a.test/x")], "cannot choose the protocol"),
        ([value("ftp:"), "//a.test/x"], "cannot choose the protocol"),
        (["sftp://a.test", value(".b.test/x")], "cannot extend"),
        (["/data/", value("a\0")], "character"),
    ],
)
def test_values_that_would_change_a_paths_meaning(parts, message):
    with pytest.raises(StepFailed, match=message):
        locate(spliced(*parts))


@pytest.mark.parametrize(
    ("parts", "shown"),
    [
        ([value("/data/in/"), "/*.csv"], "/data/in/*.csv"),
        (["../data/report", value(""), ".csv"], "../data/report.csv"),
        (["/data/", value("sftp://a.test/x")], "/data/sftp:/a.test/x"),
        (["sftp://u:", value("p/@"), "@", value("a.test:2222"), "/", value("/in/a")], "sftp://a.test:2222/in/a"),
        (["https://a.test/", value("a b*"), "?c=d"], "https://a.test/a%20b%2A"),
    ],
)
def test_values_that_are_only_names(parts, shown):
    assert str(locate(spliced(*parts))) == shown


@pytest.mark.parametrize(("name", "inputs"), [("delete_files", {}), ("clean_up", {"older_than": "0s"})])
def test_the_root_is_refused(name, inputs, ftp_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "top").symlink_to("/")
    plant(ftp_server.root, {"a": "", "in/b": ""})
    local = [f"/{NOTHING}", f"{tmp_path}/top/{NOTHING}", f"{tmp_path}{'/..' * 20}/{NOTHING}", NOTHING, f"./{NOTHING}"]
    confined = [ftp_server.url + path for path in ("", "/", "/*", "/**", "/*/b", "/in/../*", "/in/..")]
    for path in local + confined:
        assert "The path" in fail(name, inputs | {"path": path, "dry_run": True})
    assert fail(name, inputs | {"path": "", "dry_run": True}) == "The path is empty."


def test_the_top_of_a_server_may_be_moved_from(ftp_server, tmp_path):
    plant(ftp_server.root, {"a.csv": "1"})
    succeed("move_files", {"from": f"{ftp_server.url}/*.csv", "to": str(tmp_path)})
    assert tree(tmp_path) == {"a.csv": "1"}


def test_one_bad_path_or_too_few_files_stop_all_deleting(tmp_path):
    plant(tmp_path, {"in/a": ""})
    assert "is a folder" in fail("delete_files", {"path": [f"{tmp_path}/in/a", f"{tmp_path}/in"]})
    assert "Only 1 of at least 2" in fail("delete_files", {"path": f"{tmp_path}/in/*", "min_files": 2})
    assert tree(tmp_path) == {"in/a": ""}


def test_a_link_is_deleted_itself_and_copied_only_by_name(tmp_path):
    plant(tmp_path, {"keep/a": "1", "in/b": "2"})
    (tmp_path / "in/latest").symlink_to(tmp_path / "keep/a")
    (tmp_path / "in/folder").symlink_to(tmp_path / "keep")
    assert succeed("copy_files", {"from": f"{tmp_path}/in/**", "to": f"{tmp_path}/out/"})["count"] == 1
    succeed("copy_files", {"from": f"{tmp_path}/in/latest", "to": f"{tmp_path}/out/"})
    assert succeed("delete_files", {"path": f"{tmp_path}/in/**"})["count"] == 3
    assert tree(tmp_path) == {"keep/a": "1", "out/b": "2", "out/latest": "1"}


def test_a_folder_that_became_a_link_is_not_deleted_from(tmp_path):
    plant(tmp_path, {"keep/a": "1"})
    (tmp_path / "in").symlink_to(tmp_path / "keep")
    with pytest.raises(OSError, match="has become a link"):
        LocalSite().remove(f"{tmp_path}/in/a")


def test_moving_a_link_onto_its_file_loses_nothing(tmp_path):
    plant(tmp_path, {"a": "1"})
    (tmp_path / "latest").symlink_to(tmp_path / "a")
    assert "the same file" in fail("move_files", {"from": f"{tmp_path}/latest", "to": f"{tmp_path}/a"})
    assert tree(tmp_path) == {"a": "1"}


def test_a_move_between_file_systems_copies(tmp_path, monkeypatch):
    rename = LocalSite.rename

    def within_one_folder(site, path, target):
        if Path(path).parent != Path(target).parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(site, path, target)

    monkeypatch.setattr(LocalSite, "rename", within_one_folder)
    plant(tmp_path, {"in/a": "1"})
    succeed("move_files", {"from": f"{tmp_path}/in/a", "to": f"{tmp_path}/out/"})
    assert tree(tmp_path) == {"out/a": "1"}


def test_overwriting_can_be_refused(tmp_path):
    plant(tmp_path, {"a": "1", "b": "2"})
    assert "exists already" in fail("move_files", {"from": f"{tmp_path}/a", "to": f"{tmp_path}/b", "overwrite": False})
    assert tree(tmp_path) == {"a": "1", "b": "2"}

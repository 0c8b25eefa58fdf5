import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from tests.activities.steps import fail, secret, spliced, succeed, value
from tidebell_activities import Secrets, StepFailed, secrets
from tidebell_activities.limits import CUT_MARK, shorten

KEY = 'Tr0ub"4 dör/&3\\x'
SECRETS = Secrets({"TIDEBELL_SECRET_KEY": KEY})


@pytest.mark.parametrize(
    "form", [KEY, quote(KEY), quote(KEY, safe=""), quote_plus(KEY), json.dumps(KEY)[1:-1], repr(KEY)[1:-1]]
)
def test_encoded_forms_are_hidden(form):
    assert SECRETS.redact(f"<{form}>") == "<***>"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_base64_is_hidden_at_any_alignment(user):
    redacted = SECRETS.redact(base64.b64encode(f"{user}:{KEY}!".encode()).decode())
    assert "***" in redacted and len(redacted) < 16


@pytest.mark.parametrize("limit", range(60, 100))
def test_no_part_survives_a_cut(limit):
    before, mark, after = CUT_MARK.split(SECRETS.redact(shorten(KEY * 20, limit)))
    assert mark and set(before + after) == {"*"}


def test_each_line_of_a_long_secret_is_hidden():
    assert Secrets({"TIDEBELL_SECRET_PEM": "first line\nsecond line"}).redact("> second line") == "> ***"


def test_the_services_own_passwords_are_hidden():
    settings = {
        "TIDEBELL_TOKEN": "one1",
        "TIDEBELL_DATABASE": "postgresql://user:two%402@db/tidebell",
        "TIDEBELL_KAFKA_PASSWORD": "three3",
        "TIDEBELL_SMTP_URL": "smtp://user:four4@mail",
    }
    assert Secrets(settings).redact("one1 two@2 three3 four4 user") == "*** *** *** *** user"


def test_files_are_read_afresh_and_old_values_stay_hidden(tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_RESCAN_SECONDS", 0)
    store = Secrets({"TIDEBELL_SECRETS_DIR": str(tmp_path)})
    (tmp_path / "KEY").write_text("before\n")
    assert store.read("KEY") == "before"
    (tmp_path / "KEY").write_text("after\n")
    (tmp_path / "UNUSED").write_text("unused")
    assert store.read("KEY") == "after"
    assert store.redact("before after unused") == "*** *** ***"


def test_a_name_cannot_leave_the_folder(tmp_path):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "outside").write_text("x")
    with pytest.raises(StepFailed, match="not a name"):
        Secrets({"TIDEBELL_SECRETS_DIR": str(tmp_path / "secrets")}).read("../outside")


def test_a_missing_secret_says_where_it_belongs():
    assert "Set TIDEBELL_SECRET_KEY" in fail("command", {"run": ["echo", spliced(secret("KEY"))]})


def test_only_a_secret_part_is_resolved():
    look_alike = str(spliced(secret("KEY")))
    assert look_alike == "${{ secrets.KEY }}"
    inputs = {"run": ["echo", look_alike, spliced(value(look_alike)), spliced(secret("KEY"))]}
    assert succeed("command", inputs, TIDEBELL_SECRET_KEY="zzz")["stdout"] == f"{look_alike} {look_alike} ***\n"


def test_a_secret_in_a_bad_input_is_not_quoted():
    error = fail("command", {"run": spliced(secret("KEY"))}, TIDEBELL_SECRET_KEY="zzz" * 100)
    assert "zzz" not in error

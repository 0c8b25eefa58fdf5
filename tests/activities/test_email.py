import socket

import pytest

from tests.activities.steps import HOSTILE, fail, secret, spliced, started, succeed, value
from tests.support.servers import LOOPBACK, PASSWORD, USER, serve_smtp
from tidebell_activities import mail_message, smtp

MESSAGE = {"from": "Tidebell <tidebell@example.com>", "to": "ops@example.com", "subject": "Report"}


def logging_in(mailbox, query=""):
    scheme, address = mailbox.url.split("://")
    return MESSAGE | {"server": spliced(f"{scheme}://{USER}:", secret("MAIL"), f"@{address}{query}")}


def test_a_message_with_attachments(smtp_server, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"1,2\n")
    (tmp_path / "ü.csv").write_bytes(b"\xff\0")
    inputs = {
        "to": ["ops@example.com", "Zürich <zh@example.com>"],
        "bcc": "audit@example.com",
        "subject": "Größe",
        "body": "Grüße\n.\nEnd",
        "attachments": f"{tmp_path}/*.csv",
    }
    outputs = succeed("email", inputs, TIDEBELL_SMTP_URL=smtp_server.url, TIDEBELL_SMTP_FROM="tidebell@example.com")
    ((recipients, message, _),) = smtp_server.mails
    assert recipients == ["ops@example.com", "zh@example.com", "audit@example.com"]
    assert (message["Subject"], message["Bcc"]) == ("Größe", None)
    assert message["Message-ID"] == outputs["message_id"] == "<item-1.step@example.com>"
    assert message.get_body().get_content().splitlines() == ["Grüße", ".", "End"]
    attached = {part.get_filename(): part.get_payload(decode=True) for part in message.iter_attachments()}
    assert attached == {"a.csv": b"1,2\n", "ü.csv": b"\xff\0"}


@pytest.mark.parametrize(
    "subject", [HOSTILE, "x\r\nBcc: spy@example.com", "=?utf-8?q?x=0ABcc:_spy@example.com?=", "=?" + "long " * 50 + "x"]
)
def test_a_subject_stays_one_header(smtp_server, subject):
    succeed("email", MESSAGE | {"server": smtp_server.url, "subject": spliced(value(subject))})
    ((recipients, message, _),) = smtp_server.mails
    assert (recipients, message["Bcc"]) == (["ops@example.com"], None)
    assert message["Subject"] == " ".join(subject.splitlines())


@pytest.mark.parametrize(
    "name", ["a@example.com\nBcc: spy", "spy@example.com, a", "spy@example.com (", "<spy@example.com> a", "all: a", ""]
)
def test_a_value_cannot_add_a_recipient(smtp_server, name):
    inputs = MESSAGE | {"server": smtp_server.url, "to": spliced(value(name), "@example.com")}
    assert "is not one e-mail address" in fail("email", inputs)
    assert not smtp_server.mails


def test_refused_recipients(smtp_server):
    inputs = MESSAGE | {"server": smtp_server.url}
    assert succeed("email", inputs | {"cc": "unknown@example.com"})["refused"] == ["unknown@example.com"]
    assert "No such mailbox" in fail("email", inputs | {"to": "unknown@example.com"})


def test_nothing_is_sent_without_its_attachments(smtp_server, tmp_path, monkeypatch):
    monkeypatch.setattr(mail_message, "MAX_ATTACHED_BYTES", 3)
    inputs = MESSAGE | {"server": smtp_server.url, "attachments": f"{tmp_path}/report"}
    assert "No file matches" in fail("email", inputs)
    (tmp_path / "report").write_text("four")
    assert "the attachments exceed" in fail("email", inputs)
    assert not smtp_server.mails


def test_there_is_no_default_server():
    assert "set TIDEBELL_SMTP_URL" in fail("email", MESSAGE)


@pytest.mark.parametrize("mode", ["starttls", "tls"])
def test_tls_is_verified_before_the_password_is_sent(certificates, mode):
    with serve_smtp(**{mode: certificates.server_context}) as mailbox:
        assert "CERTIFICATE_VERIFY_FAILED" in fail("email", logging_in(mailbox), TIDEBELL_SECRET_MAIL=PASSWORD)
        assert not mailbox.logins
        succeed("email", logging_in(mailbox) | {"ca_file": certificates.ca_file}, TIDEBELL_SECRET_MAIL=PASSWORD)
        assert mailbox.logins == [(USER, PASSWORD)] and mailbox.mails[0].encrypted


def test_a_password_goes_unencrypted_only_to_loopback(smtp_server, monkeypatch):
    assert "STARTTLS" in fail("email", logging_in(smtp_server, "?starttls=required"), TIDEBELL_SECRET_MAIL=PASSWORD)
    succeed("email", logging_in(smtp_server), TIDEBELL_SECRET_MAIL=PASSWORD)
    monkeypatch.setattr(smtp, "_is_loopback", lambda session: False)
    assert "the password was not sent" in fail("email", logging_in(smtp_server), TIDEBELL_SECRET_MAIL=PASSWORD)
    assert len(smtp_server.logins) == 1


def test_a_stop_breaks_off_a_silent_server():
    with socket.create_server((LOOPBACK, 0)) as silent:
        inputs = MESSAGE | {"server": f"smtp://{LOOPBACK}:{silent.getsockname()[1]}"}
        with started("email", inputs) as (step, outcome), silent.accept()[0] as connection:
            connection.sendall(b"220 ready\r\n")
            assert connection.recv(100).startswith(b"ehlo")
            assert step.stop()
            assert "Could not send mail" in outcome.result(30).error

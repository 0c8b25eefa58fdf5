"""Composes an e-mail in which no value can add a header or a recipient."""

import mimetypes
import re
from collections.abc import Iterator
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate
from hashlib import sha256
from typing import TYPE_CHECKING

from .context import Context
from .definition import StepFailed
from .files.search import find
from .files.sites import Sites
from .text import one_line

if TYPE_CHECKING:
    from .email import EmailInputs

MAX_ATTACHED_BYTES = 25 * 1024 * 1024

# The email package decodes text that looks like `=?utf-8?q?=0A?=`, which would smuggle in a line break.
_ENCODED_WORD = "=?"
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


def compose(inputs: "EmailInputs", context: Context) -> EmailMessage:
    written_sender = inputs.from_ or context.environment.get("TIDEBELL_SMTP_FROM")
    if not written_sender:
        raise StepFailed("The message has no sender. Give `from`, or set TIDEBELL_SMTP_FROM.")
    sender, subject = _address(written_sender), one_line(inputs.subject)

    message = EmailMessage(_POLICY)
    message["From"] = sender
    reply_to = [inputs.reply_to] if inputs.reply_to else []
    for name, addresses in {"To": inputs.to, "Cc": inputs.cc, "Bcc": inputs.bcc, "Reply-To": reply_to}.items():
        if addresses:
            message[name] = [_address(address) for address in addresses]
    if _ENCODED_WORD in subject:
        message.set_raw("Subject", Header(subject, "utf-8", header_name="Subject").encode())
    else:
        message["Subject"] = subject
    message["Date"] = formatdate(usegmt=True)
    message.set_raw("Message-ID", f"<{_identifier(context.key)}@{sender.domain.encode('idna').decode()}>")
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(inputs.body)
    for name, content in _attachments(inputs, context):
        media_type, compression = mimetypes.guess_type(name)
        main, _, sub = (media_type if media_type and not compression else "application/octet-stream").partition("/")
        message.add_attachment(content, main, sub, filename=one_line(name).replace(_ENCODED_WORD, "=_"))
    return message


def _identifier(key: str) -> str:
    return key if re.fullmatch(r"[\w/+=-]+(\.[\w/+=-]+)*", key, re.ASCII) else sha256(key.encode()).hexdigest()[:32]


def _address(text: str) -> Address:
    problem = StepFailed(f"{text!r} is not one e-mail address. Give several as a list.")
    if not text.isprintable() or _ENCODED_WORD in text:
        raise problem
    try:
        header = _POLICY.header_factory("To", text)
        (address,) = header.addresses
    except Exception:  # The parser raises all sorts on malformed text.
        raise problem from None
    if header.defects or not address.domain:
        raise problem
    return Address(address.display_name, address.username, address.domain)


def _attachments(inputs: "EmailInputs", context: Context) -> Iterator[tuple[str, bytes]]:
    room = MAX_ATTACHED_BYTES
    with Sites(inputs, context) as sites:
        for path in inputs.attachments:
            for file in find([path], sites, min_files=1):
                content = bytearray()
                for chunk in file.read(context):
                    content += chunk
                    if len(content) > room:
                        raise StepFailed(f"With {file}, the attachments exceed {MAX_ATTACHED_BYTES // 2**20} MiB.")
                room -= len(content)
                yield file.name.rpartition("/")[2], bytes(content)

"""The `email` activity."""

from pydantic import Field

from .context import Context
from .definition import Outputs, activity
from .files.inputs import FileInputs
from .text import Text, Texts


class EmailInputs(FileInputs):
    to: Texts = Field(min_length=1, description="An address, or a list with one address in each element.")
    cc: Texts = Field(default_factory=list, description="Like `to`.")
    bcc: Texts = Field(default_factory=list, description="Like `to`, but not shown in the message.")
    from_: str | None = Field(None, alias="from", description="The sender. By default, `TIDEBELL_SMTP_FROM`.")
    reply_to: str | None = Field(None, description="The address for replies.")
    subject: str = Field(description="Line breaks in it become spaces.")
    body: str = Field("", description="The message, as plain text.")
    attachments: Texts = Field(
        default_factory=list, description="Paths, as for `copy_files`. Each must match a file; 25 MiB in all."
    )
    server: Text | None = Field(None, description="An `smtp://` or `smtps://` URL. By default, `TIDEBELL_SMTP_URL`.")


class EmailOutputs(Outputs):
    message_id: str = Field(description="The same for every attempt, so that mail programs can drop a repeat.")
    refused: list[str] = Field(description="Recipients that the server refused. The step fails if it refuses all.")


@activity("email")
def email(inputs: EmailInputs, context: Context) -> EmailOutputs:
    """Send a message over SMTP."""
    from . import mail_message, smtp

    server = smtp.Server.parse(inputs.server or context.environment.get("TIDEBELL_SMTP_URL"))
    message = mail_message.compose(inputs, context)
    refused = server.send(message, inputs.ca_file, context)
    return EmailOutputs(message_id=str(message["Message-ID"]), refused=refused)

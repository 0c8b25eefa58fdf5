"""The inputs that say how to reach a server, common to every activity that takes a path."""

from pydantic import Field

from ..definition import Inputs


class FileInputs(Inputs):
    key_file: str | None = Field(None, description="A private key for SFTP. By default, those in `~/.ssh`.")
    known_hosts: str | None = Field(
        None, description="The host keys to trust for SFTP. By default, the user's and the system's `known_hosts`."
    )
    ca_file: str | None = Field(None, description="A PEM file of further certificate authorities to trust.")

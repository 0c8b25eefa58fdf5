"""Tidebell: the command line, the Python client, and the wiring of the services."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tidebell.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> Any:
    """The client is imported when it is asked for, so that the command line starts quickly."""
    if name != "Client":
        raise AttributeError(f"module 'tidebell' has no attribute {name!r}")
    from tidebell.client import Client

    return Client

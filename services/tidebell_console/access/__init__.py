"""Who is asking, and what they may do. Whoever can apply can run commands, so nearly every request needs a token."""

from tidebell_console.access.callers import Actor, Asker, Caller, authorized, needs

__all__ = ["Actor", "Asker", "Caller", "authorized", "needs"]

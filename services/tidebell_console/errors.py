"""The ways that a request can come to nothing."""


class Failure(Exception):
    status = 500


class BadInput(Failure):
    status = 422


class BadCursor(BadInput):
    def __init__(self, cursor: str | None) -> None:
        super().__init__(f"{cursor!r} is not a cursor of this list")


class NotFound(Failure):
    status = 404


class Refused(Failure):
    status = 409


class Unanswered(Failure):
    status = 504


class WrongHost(Failure):
    status = 400


class NotSignedIn(Failure):
    status = 401


class Forbidden(Failure):
    status = 403

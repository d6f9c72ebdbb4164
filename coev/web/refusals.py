"""Why a request is turned down, each with its HTTP status. Any other `CoevError` is a 422."""

from coev.support.errors import CoevError


class RefusalError(CoevError):
    status: int


class NoTableError(RefusalError):
    status = 404


class OutOfTurnError(RefusalError):
    status = 409


class UnavailableError(RefusalError):
    status = 503

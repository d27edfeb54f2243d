"""Errors that a user can act on. Pages, the API, commands and jobs display their message unchanged."""

from typing import Any


class GussetError(Exception):
    code = "invalid"
    status = 400

    def get_details(self) -> dict[str, Any]:
        """Return the JSON that a failed job stores in `Job.result`."""
        return {"code": self.code}


class PermissionDeniedError(GussetError):
    code = "forbidden"
    status = 403


class ConflictError(GussetError):
    """The record has changed since the client read it."""

    code = "conflict"
    status = 409


class ServiceUnavailableError(GussetError):
    """A transient server-side failure. The same request may succeed later."""

    code = "unavailable"
    status = 503


class InvalidFileError(GussetError):
    """One file is unusable. The import continues with the other files."""

    code = "bad_file"

"""Exceptions that carry the server's reason."""

import warnings
from collections.abc import Iterable

import grpc

from . import _details_pb2


class Error(Exception):
    """A call was refused or did not get through. The message names the field, the value and the rule."""

    code: str = "UNKNOWN"
    """The gRPC status, such as "INVALID_ARGUMENT"."""
    reason: str = ""
    """The server's stable reason, such as "SESSION_NOT_FOUND"."""
    violations: tuple[tuple[str, str], ...] = ()
    """Each bad field of the request, with its problem."""
    retry_after: float | None = None
    """Seconds after which the same call may succeed, or None if it would end the same way."""


class InvalidArgument(Error):
    """The request cannot be interpreted, or is past a limit. Nothing of it was stored."""


class NotFound(Error):
    """There is no such session or trial."""


class AlreadyExists(Error):
    """The session exists with another spec."""


class FailedPrecondition(Error):
    """The session is not ready for this, as when predicting before any result."""


class PermissionDenied(Error):
    """The token is missing, wrong, or does not allow this."""


class Unavailable(Error):
    """The server stayed out of reach for longer than `retry_for`."""


class Infeasible(Exception):
    """Raise this in a trial's `with` block if its setting cannot be run. The service learns to avoid its like."""


class ServerWarning(UserWarning):
    """The server accepted something unusual, such as a result outside the bounds."""


_KINDS: dict[str, type[Error]] = {
    "INVALID_ARGUMENT": InvalidArgument,
    "NOT_FOUND": NotFound,
    "ALREADY_EXISTS": AlreadyExists,
    "FAILED_PRECONDITION": FailedPrecondition,
    "UNAUTHENTICATED": PermissionDenied,
    "PERMISSION_DENIED": PermissionDenied,
    "UNAVAILABLE": Unavailable,
}


def from_grpc(failure: grpc.RpcError) -> Error:
    code = failure.code().name
    error = _KINDS.get(code, Error)(failure.details())
    error.code = code
    if code in ("UNAVAILABLE", "ABORTED"):
        error.retry_after = 0
    trailers = dict(failure.trailing_metadata() or ())
    for detail in _details_pb2.Status.FromString(trailers.get("grpc-status-details-bin", b"")).details:
        if detail.TypeName() == "google.rpc.ErrorInfo":
            error.reason = _details_pb2.ErrorInfo.FromString(detail.value).reason
        elif detail.TypeName() == "google.rpc.BadRequest":
            listed = _details_pb2.BadRequest.FromString(detail.value).field_violations
            error.violations = tuple((violation.field, violation.description) for violation in listed)
        elif detail.TypeName() == "google.rpc.RetryInfo":
            error.retry_after = _details_pb2.RetryInfo.FromString(detail.value).retry_delay.ToMilliseconds() / 1000
    return error


def warn(messages: Iterable[str], depth: int) -> None:
    """Attributes the warnings to the code `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message, ServerWarning, stacklevel=depth + 2)

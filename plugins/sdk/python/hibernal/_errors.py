from collections.abc import Callable

from componentize_py_types import Err


class Error(Exception):
    """The host refused a call, or a wait ended badly."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{message} ({code})")
        self.code = code
        self.message = message


class Cancelled(Error):
    """The run was cancelled during a wait."""


class Failure(Exception):
    """Fails the step, as any exception does, and can mark the failure retryable."""

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable


def call[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls a function of the host, and raises its refusal as an `Error`."""
    try:
        return function(*args, **kwargs)
    except Err as refusal:
        kind = Cancelled if refusal.value.code == "cancelled" else Error
        raise kind(refusal.value.code, refusal.value.message) from None

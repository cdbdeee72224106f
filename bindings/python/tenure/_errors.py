"""One exception for each status of the C library."""


class Error(Exception):
    """The base of tenure's errors. `code` is the C library's name for the status."""

    code: str = ""


class DisposedError(Error):
    """The model was disposed."""

    code = "TN_DISPOSED"


class InvalidArgumentError(Error, ValueError):
    """A wrong option, name, dtype, shape or size."""

    code = "TN_INVALID_ARGUMENT"


class NotFoundError(Error, FileNotFoundError):
    """A file is missing or cannot be read."""

    code = "TN_NOT_FOUND"


class BadModelError(Error):
    """Not a model, or a damaged one."""

    code = "TN_BAD_MODEL"


class UnsupportedError(Error):
    """The engine lacks an operator, a type or a feature."""

    code = "TN_UNSUPPORTED"


class NoEngineError(Error):
    """The engine's library is missing or unusable."""

    code = "TN_NO_ENGINE"


class EngineFailedError(Error):
    """The engine refused a run."""

    code = "TN_ENGINE_FAILED"


class NoMemoryError(Error, MemoryError):
    """The system refused memory, a thread or a process."""

    code = "TN_NO_MEMORY"


class OverBudgetError(Error):
    """The process's budget or the model's cap would be passed."""

    code = "TN_OVER_BUDGET"


class CancelledError(Error):
    """A token, or a dispose, cancelled the run."""

    code = "TN_CANCELLED"


class TimedOutError(Error, TimeoutError):
    """The run passed its timeout."""

    code = "TN_TIMED_OUT"


class SuspendedError(Error):
    """The model is held suspended until it is resumed."""

    code = "TN_SUSPENDED"


class StatefulError(Error):
    """Suspending would lose the model's state."""

    code = "TN_STATEFUL"


class StateLostError(Error):
    """An isolated model's state died with its worker. Reset it to go on."""

    code = "TN_STATE_LOST"


class ModelChangedError(Error):
    """A file is no longer the one that was loaded."""

    code = "TN_MODEL_CHANGED"


class ForkedError(Error):
    """The state, or the engine, did not survive a fork."""

    code = "TN_FORKED"


class CrashedError(Error):
    """An isolated model's worker died."""

    code = "TN_CRASHED"


class BusyError(Error):
    """The call would have to wait, from a callback that must not."""

    code = "TN_BUSY"


class ShutDownError(Error):
    """The process is ending."""

    code = "TN_SHUT_DOWN"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}
for _kind in (Error, *_BY_CODE.values()):
    _kind.__module__ = "tenure"  # as tracebacks and pickles should name them


def error_for(code: str, message: str) -> Error:
    error = _BY_CODE.get(code, Error)(message)
    error.code = code  # a newer library may have a status with no class here
    return error

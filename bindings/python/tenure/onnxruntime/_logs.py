"""The engine's log, which tenure keeps quiet until a level or a callback asks for it."""

import operator
import sys
from collections.abc import Callable
from functools import cache

import tenure

from . import _real

WARNING, FATAL = 2, 4
Callback = Callable[[int, str, str, str, str], object]

# For the sessions that set no level of their own.
defaults: dict[str, int] = {}
_callback: Callback | None = None


def _deliver(event: tenure.Event) -> None:
    severity = event.level // 10 - 1
    if not _callback:
        print(f"[{'VIWE'[severity]}:onnxruntime] {event.message}", file=sys.stderr)
    elif severity >= defaults["log_severity_level"]:
        _callback(severity, "onnxruntime", "", "", event.message)


@cache
def _listen() -> tenure.Listener:
    return tenure.listen(_deliver, "log")


def asked_for(severity: int) -> None:
    """A level above warnings is how libraries ask for silence."""
    if 0 <= severity <= WARNING:
        _listen()


def set_default_logger_severity(severity: int, /) -> None:
    if not 0 <= operator.index(severity) <= FATAL:
        raise RuntimeError(f"A log's severity is from 0 (verbose) to 4 (fatal), not {severity}")
    defaults["log_severity_level"] = severity
    asked_for(severity)
    _real.tell("set_default_logger_severity", severity)


def set_default_logger_verbosity(verbosity: int, /) -> None:
    defaults["log_verbosity_level"] = operator.index(verbosity)
    _real.tell("set_default_logger_verbosity", verbosity)


def set_default_logger_callback(callback: Callback | None, severity: int = WARNING) -> None:
    global _callback
    set_default_logger_severity(severity)
    _callback = callback
    _listen()
    _real.tell("set_default_logger_callback", callback, severity)

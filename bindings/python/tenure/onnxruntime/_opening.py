"""Choosing who runs a session, and opening it there."""

from __future__ import annotations

import io
import logging
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tenure

from .. import _native
from .._options import native_options
from . import _engine, _real
from ._errors import failure, is_the_engines, translate
from ._forwarding import Forwarded, forwarding
from ._local import LocalSession
from ._options import SessionOptions

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
# From the recipe's format, which never changes: see src/source/recipe_format.c.
_MAGIC = b"tenure recipe\n"
_MODEL_BYTES = 20
_HAS_LENGTH = 2


@dataclass
class Request:
    """A session's arguments, but for the model."""

    options: Any
    providers: Any
    provider_options: Any
    keywords: dict[str, Any]


def open_session(source: str | bytes, request: Request) -> LocalSession | Forwarded:
    try:
        return _open_on_tenure(source, request)
    except NotImplementedError as lack:
        reason = str(lack)
    except tenure.Error as error:
        # Such as sparse inputs. What the engine itself refused, the real package would too.
        ours_alone = isinstance(error, tenure.UnsupportedError) and not is_the_engines(error)
        if not _real.folder() or not (ours_alone or isinstance(error, tenure.NoEngineError)):
            raise translate(error) from error
        reason = f"this model ({error})"
    return open_on_real(source, request, reason)


def open_on_real(source: str | bytes, request: Request, reason: str) -> Forwarded:
    make = forwarding(_real.package(reason).InferenceSession)
    logging.getLogger("tenure").info("The real onnxruntime runs a session, for %s", reason)
    return Forwarded(
        make(
            source, request.options, request.providers, request.provider_options, **request.keywords
        )
    )


def _named_providers(request: Request) -> dict[str, Any]:
    """Each provider that was asked for, with its options."""
    given = request.providers or []
    named: dict[str, Any] = {}
    try:
        apart = dict(enumerate(request.provider_options or ()))
        for position, each in enumerate([given] if isinstance(given, str) else given):
            name, options = (each, apart.get(position)) if isinstance(each, str) else each
            named.setdefault(name, {key: str(value) for key, value in (options or {}).items()})
    except (TypeError, ValueError, AttributeError):
        # The package takes any nonsense here, and says that it falls back.
        return {f"{given} with the options {request.provider_options}": {}}
    return named


def _usable_providers(request: Request) -> dict[str, Any]:
    named = _named_providers(request)
    if named.keys() <= set(_engine.ON_THE_CPU):
        if not named and not _engine.real_chooses_the_cpu():
            raise NotImplementedError("the default providers of a build that has accelerators")
        return {name: {} for name in named}
    if _engine.real_is_accelerated() or _engine.real_is_broken():
        raise NotImplementedError(f"the providers {list(named)}")
    available = _engine.own_providers()
    for name in named.keys() - available:
        message = f"Specified provider {name!r} is not among those available: {available}"
        warnings.warn(message, UserWarning, stacklevel=6)
    return {name: options for name, options in named.items() if name in available}


def _open_on_tenure(source: str | bytes, request: Request) -> LocalSession:
    """Raises NotImplementedError, with what it is, where the session needs the real package."""
    options, keywords = request.options, request.keywords
    if _real.is_instance(options, "SessionOptions"):
        raise NotImplementedError("its own SessionOptions")
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be a SessionOptions, not {options!r}")
    if keywords.get("read_config_from_model", os.getenv("ORT_LOAD_CONFIG_FROM_MODEL") == "1"):
        raise NotImplementedError("options that are read from the model")
    if _engine.seeded:
        raise NotImplementedError("sessions after set_seed")
    providers, settings = _usable_providers(request), options._settings()
    if disabled := keywords.get("disabled_optimizers"):
        settings["onnx.config.optimization.disable_specified_optimizers"] = ";".join(disabled)
    folder = None
    if isinstance(source, bytes):
        folder = settings.pop(f"onnx.config.{_DATA_FOLDER}", None)
        with suppress(FileNotFoundError):  # the working directory may have been removed
            folder = folder or os.getcwd()
    model = tenure.load(
        source,
        engine="onnx",
        folder=folder,
        threads=max(options.intra_op_num_threads, 0) or None,
        settings=settings,
        delegates=[
            tenure.Delegate(name, own, required=True)
            for name, own in providers.items()
            if name not in _engine.ON_THE_CPU
        ],
    )
    return LocalSession(model, providers, options.enable_profiling)


def check_unchanged(model: tenure.Model) -> None:
    """Raises unless its files are still those that it loaded. Only a load of its recipe tells."""
    again = tenure.Model._blank()
    try:
        again._load(native_options(None, {}, _native.recipe(model._id)))
    except (tenure.ModelChangedError, tenure.NotFoundError) as error:
        message = (
            f"This needs the real onnxruntime to load {model.path} again, but the model has been "
            "replaced or removed. The session goes on as it was. Make a new one for this."
        )
        raise failure("FAIL", message) from error
    except tenure.Error as error:
        raise translate(error) from error
    again.dispose()


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def bytes_of(model: tenure.Model) -> bytes:
    """To open a session again. They are in its recipe, so it need not keep a second copy."""
    stream = io.BytesIO(_native.recipe(model._id))
    stream.seek(len(_MAGIC))
    while True:
        field, wire = divmod(_varint(stream), 8)
        number = _varint(stream)
        data = stream.read(number) if wire == _HAS_LENGTH else b""
        if field == _MODEL_BYTES:
            return data

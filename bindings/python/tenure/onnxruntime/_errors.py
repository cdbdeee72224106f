"""The package's exception classes, and which one stands for each of tenure's errors."""

import re

import tenure

# The engine's codes, in the order of their numbers from 1, and each one's class.
_CODES = {
    "FAIL": "Fail",
    "INVALID_ARGUMENT": "InvalidArgument",
    "NO_SUCHFILE": "NoSuchFile",
    "NO_MODEL": "NoModel",
    "ENGINE_ERROR": "EngineError",
    "RUNTIME_EXCEPTION": "RuntimeException",
    "INVALID_PROTOBUF": "InvalidProtobuf",
    "MODEL_LOADED": "ModelLoaded",
    "NOT_IMPLEMENTED": "NotImplemented",
    "INVALID_GRAPH": "InvalidGraph",
    "EP_FAIL": "EPFail",
    "MODEL_LOAD_CANCELED": "ModelLoadCanceled",
    "MODEL_REQUIRES_COMPILATION": "ModelRequiresCompilation",
    "NOT_FOUND": "NotFound",
    "DEVICE_RESET": "DeviceReset",
}
CLASSES: dict[str, type[Exception]] = {
    # With no slots, each can be made the base of the real package's class.
    name: type(name, (Exception,), {"__module__": __name__, "__slots__": ()})
    for name in _CODES.values()
}
globals().update(CLASSES)  # where pickle looks for them

_ENGINES_CODE = re.compile(rf": \[({'|'.join(_CODES)})\] ")
# For what tenure refuses before the engine sees it.
_OWN_CODES = {
    tenure.InvalidArgumentError: "INVALID_ARGUMENT",
    tenure.NotFoundError: "NO_SUCHFILE",
    tenure.BadModelError: "INVALID_PROTOBUF",
    tenure.UnsupportedError: "NOT_IMPLEMENTED",
}


def failure(code: str, message: str) -> Exception:
    number = list(_CODES).index(code) + 1
    return CLASSES[_CODES[code]](f"[ONNXRuntimeError] : {number} : {code} : {message}")


def is_the_engines(error: tenure.Error) -> bool:
    return bool(_ENGINES_CODE.search(str(error)))


def translate(error: tenure.Error) -> Exception:
    message = str(error)
    if found := _ENGINES_CODE.search(message):
        return failure(found[1], message.replace(found[0], ": ", 1))
    return failure(_OWN_CODES.get(type(error), "FAIL"), message)

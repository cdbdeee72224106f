"""The package's enums. They are not `enum.Enum`s, which could not read its pickles."""

from typing import Any, ClassVar, SupportsIndex

from . import _real


class Choice:
    __members__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        cls.__members__ = {name: cls(value) for name, value in vars(cls).items() if name.isupper()}
        for name, member in cls.__members__.items():
            setattr(cls, name, member)

    def __init__(self, value: SupportsIndex) -> None:
        self.value = value.__index__()

    @property
    def name(self) -> str:
        return next((name for name, each in self.__members__.items() if each == self), "???")

    def __index__(self) -> int:
        return self.value

    def __eq__(self, other: object) -> bool:
        return self.value == (other.value if isinstance(other, Choice) else other)

    def __hash__(self) -> int:
        return self.value

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __repr__(self) -> str:
        return f"<{self}: {self.value}>"

    def __getstate__(self) -> int:
        return self.value

    def __setstate__(self, value: int) -> None:
        self.value = value

    def _to_real(self) -> Any:
        return getattr(_real.package("this call"), type(self).__name__)(self.value)


class GraphOptimizationLevel(Choice):
    ORT_DISABLE_ALL: Any = 0
    ORT_ENABLE_BASIC: Any = 1
    ORT_ENABLE_EXTENDED: Any = 2
    ORT_ENABLE_LAYOUT: Any = 3
    ORT_ENABLE_ALL: Any = 99


class ExecutionMode(Choice):
    ORT_SEQUENTIAL: Any = 0
    ORT_PARALLEL: Any = 1


class ExecutionOrder(Choice):
    DEFAULT: Any = 0
    PRIORITY_BASED: Any = 1
    MEMORY_EFFICIENT: Any = 2

"""Typed access to one JSON object of a machine file, which notices keys that nobody asked for."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import Any

Json = dict[str, Any]


class MachineError(Exception):
    """The machine file, or the simulator's own set-up, cannot be used."""


class Section:
    """A key that is absent or null takes the default that its reader passes."""

    def __init__(self, values: object, path: str, inherited: Json | None = None) -> None:
        if not isinstance(values, dict):
            raise MachineError(f"{path or 'the machine'}: expected an object")
        self._values: Json = {**(inherited or {}), **values}
        self._own = set(values)
        self._path = path
        self._children: list[Section] = []
        self.read: set[str] = set()

    def _name(self, key: str) -> str:
        return f"{self._path}.{key}" if self._path else key

    def error(self, key: str, expected: str) -> MachineError:
        return MachineError(f"{self._name(key)}: expected {expected}, found {self._values.get(key)!r}")

    def get(self, key: str, default: object = None) -> Any:
        self.read.add(key)
        value = self._values.get(key)
        return default if value is None else value

    def has(self, key: str) -> bool:
        return self.get(key) is not None

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key, default)
        if not isinstance(value, bool):
            raise self.error(key, "true or false")
        return value

    def integer(self, key: str, default: int | None, low: int = 0, high: int = 2**31 - 1) -> int:
        value = self.get(key, default)
        if type(value) is not int or not low <= value <= high:
            raise self.error(key, f"an integer from {low} to {high}")
        return value

    def size(self, key: str, default: int) -> int:
        return self.integer(key, default, high=2**48)

    def number(self, key: str, default: float) -> float:
        value = self.get(key, default)
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise self.error(key, "a number, zero or more")
        return float(value)

    def rate(self, key: str, default: float) -> float:
        value = self.number(key, default)
        if value == 0:
            raise self.error(key, "a number above zero")
        return value

    def text(self, key: str, default: str | None, pattern: str = ".{1,95}") -> str:
        value = self.get(key, default)
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise self.error(key, f"a string like {pattern}")
        return value

    def choice(self, key: str, default: str | None, choices: Collection[str]) -> str:
        value = self.get(key, default)
        if not isinstance(value, str) or value not in choices:
            raise self.error(key, "one of " + ", ".join(choices))
        return value

    def items(self, key: str, allowed: Collection[object]) -> list[Any]:
        values = self.get(key, [])
        if not isinstance(values, list) or any(value not in allowed for value in values):
            raise self.error(key, "a list drawn from " + ", ".join(map(str, allowed)))
        return values

    def section(self, key: str) -> Section:
        self._children.append(Section(self.get(key, {}), self._name(key)))
        return self._children[-1]

    def sections(self, key: str, most: int, inherited: Json | None = None) -> list[Section]:
        values = self.get(key, [])
        if not isinstance(values, list) or len(values) > most:
            raise self.error(key, f"a list of at most {most} objects")
        found = [Section(value, f"{self._name(key)}[{i}]", inherited) for i, value in enumerate(values)]
        self._children += found
        return found

    def reject_unread(self) -> None:
        for key in sorted(self._own - self.read):
            raise MachineError(f"{self._name(key)}: unknown key")
        for child in self._children:
            child.reject_unread()

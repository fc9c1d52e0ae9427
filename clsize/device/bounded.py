"""A dictionary that forgets its oldest entries, and is as quick to read as a plain one."""

import threading
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_lock = threading.RLock()


class BoundedDict(dict[Key, Value]):
    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity

    def put(self, key: Key, value: Value) -> Value:
        with _lock:
            self.pop(key, None)
            self[key] = value
            if len(self) > self._capacity:
                del self[next(iter(self))]
        return value

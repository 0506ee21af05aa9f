"""Numba's cache, in a folder of our choosing and with damaged files taken as missing.

Numba writes its files without syncing and loads them unchecked: after a power cut an empty one
raises, and a damaged one is run as machine code. It has no public hook for that, and its settings
for the folder would move the caches of the whole process. So this file alone extends its private
classes. tests/test_kernel.py holds it to them, on the newest Numba and on the lowest allowed.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from numba.core import caching, serialize


def keep_in(folder: Path, dispatcher: Any, function: Callable[..., Any]) -> None:
    """Do what `cache=True` does. Whatever `folder` holds is taken to be of the present source."""

    class Locator(caching._CacheLocator):  # type: ignore[misc]
        _py_file = function.__code__.co_filename

        @classmethod
        def from_function(cls, *_: object) -> Self:
            return cls()

        def get_cache_path(self) -> str:
            return str(folder)

        def get_source_stamp(self) -> str:
            return folder.name

        def get_disambiguator(self) -> str:
            return str(function.__code__.co_firstlineno)

    class Results(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = Results

        def save_overload(self, signature: object, result: object) -> None:
            with suppress(OSError):  # On a full disk, the code just compiled still runs.
                super().save_overload(signature, result)

    name = f"{function.__module__}.{function.__qualname__}-{function.__code__.co_firstlineno}"
    dispatcher._cache = Cache(function)
    dispatcher._cache._cache_file = _CheckedFiles(str(folder), name, folder.name)


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """One kernel's index (.nbi), and a data file (.nbc) for each signature in it."""

    def load(self, key: object) -> object:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            digest, payload = super().load(key)
            if digest == hashlib.sha256(payload).digest():
                saved_key, code = pickle.loads(payload)
                # Two processes that save at once can give one data file to two signatures.
                if saved_key == key:
                    return code
        return None

    def save(self, key: object, code: object) -> None:
        payload = serialize.dumps((key, code))
        entry = hashlib.sha256(payload).digest(), payload
        with suppress(Exception):
            super().save(key, entry)
        if self.load(key) is None:  # The index is damaged.
            self.flush()
            super().save(key, entry)

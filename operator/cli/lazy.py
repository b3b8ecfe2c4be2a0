"""Imports that wait until they are used, so that a verb's flags load without the libraries that do its work.

It stands in for the `lazy import` of Python 3.15 (PEP 810).
"""

import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def lazy_imports(namespace: dict[str, Any]) -> Iterator[None]:
    """Puts off the block's imports until a function of the module first uses one of their names.

    Give it `globals()`, above the module's functions. The module's top level can't use the names, so it needs
    `from __future__ import annotations`.
    """
    real_import = builtins.__import__

    def put_off(name: str, importer: Any = None, *rest: Any, **named: Any) -> Any:
        if importer is not namespace:  # another thread's
            return real_import(name, importer, *rest, **named)
        return _Pending(lambda: real_import(name, importer, *rest, **named))

    builtins.__import__ = put_off  # type: ignore[assignment]
    try:
        yield
    finally:
        builtins.__import__ = real_import
    names = [name for name, value in namespace.items() if isinstance(value, _Pending)]
    namespace["__builtins__"] = _Fallback(namespace, {name: namespace.pop(name) for name in names})


class _Pending:
    """What an import statement binds inside the block."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self._load_pending = load

    def __getattr__(self, name: str) -> "_Pending":
        return _Pending(lambda: getattr(self._load_pending(), name))


class _Fallback(dict[str, Any]):
    """The module's builtins, which is where Python looks for a name that is not among its globals."""

    def __init__(self, namespace: dict[str, Any], pending: dict[str, _Pending]) -> None:
        super().__init__({name: value for name, value in vars(builtins).items() if name not in pending})
        self._namespace = namespace
        self._pending = pending

    def __missing__(self, name: str) -> Any:
        if name not in self._pending:
            raise KeyError(name)
        # All at once, so that no import stalls a verb that is under way.
        for each, pending in self._pending.items():
            self._namespace.setdefault(each, pending._load_pending())
        return self._namespace[name]

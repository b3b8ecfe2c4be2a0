"""Serves the old modules and names of table.py to Python's import system."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, cast

from ray_operator.compat.table import MODULES, NAMES, PACKAGES

_ROOT = "ray_operator."


def old_module(fullname: str) -> ModuleType:
    """The new module itself, unless some of the old one's names went elsewhere."""
    old = fullname.removeprefix(_ROOT)
    return _SplitModule(fullname) if old in NAMES else import_module(_ROOT + MODULES[old])


def _place(fullname: str, name: str) -> tuple[ModuleType, str]:
    old = fullname.removeprefix(_ROOT)
    place = NAMES[old].get(name) or MODULES.get(old)
    if not place:
        raise AttributeError(f"module {fullname!r} has no attribute {name!r}")
    module, _, new_name = place.partition(":")
    return import_module(_ROOT + module), new_name or name


class _SplitModule(ModuleType):
    """Reads and patches each name where it is now."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        if name == "__path__":  # or the new package's modules could be loaded a second time
            raise AttributeError(name)
        return getattr(*_place(self.__name__, name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        else:
            setattr(*_place(self.__name__, name), value)

    def __delattr__(self, name: str) -> None:
        delattr(*_place(self.__name__, name))

    def __dir__(self) -> list[str]:
        old = self.__name__.removeprefix(_ROOT)
        return list({*NAMES[old], *dir(import_module(_ROOT + MODULES[old]))})


class _MovedLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = old_module(module.__name__)

    def get_code(self, fullname: str) -> CodeType | None:
        """For `python -m`."""
        new = import_module(_ROOT + MODULES[fullname.removeprefix(_ROOT)])
        return cast(SourceFileLoader, new.__loader__).get_code(new.__name__)


class _LendingLoader(SourceFileLoader):
    """For a module that kept its name, and lost some of its contents."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = lambda name: getattr(*_place(self.name, name))


class Finder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith(_ROOT):
            return None
        old = fullname.removeprefix(_ROOT)
        if old in PACKAGES:
            return ModuleSpec(fullname, None, is_package=True)
        if old in MODULES:
            return ModuleSpec(fullname, cast(Any, _MovedLoader()))  # importlib.abc.Loader is slow to import
        if old in NAMES and (spec := PathFinder.find_spec(fullname, path)):
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = _LendingLoader(fullname, spec.loader.path)
            return spec
        return None

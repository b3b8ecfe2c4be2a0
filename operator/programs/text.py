"""Turns the programs into the text that a pod's spec carries. This is the one module here that no pod runs.

Every pod and ReplicaSet stores that text, so it has no comments, annotations or unused definitions.
"""

import ast
import re
import shlex
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from types import ModuleType

_PACKAGE = "ray_operator.programs."


def shell(name: str, **variables: object) -> str:
    """The script `name`.sh, after lines that set these variables. Their values stay text."""
    return "".join(f"{key}={_quoted(str(value))}\n" for key, value in variables.items()) + _script(name)


def python(program: ModuleType) -> str:
    """The module as one text for `python -c`, with the definitions that it imports from other programs."""
    return _python(program.__name__.removeprefix(_PACKAGE))


def python_command(program: ModuleType, *arguments: str, through: str = "/bin/bash") -> list[str]:
    """Runs it on `python`, or on `python3` in an image that has only that."""
    return [through, "-c", shell("shell/run_python"), python(program), *arguments]


def _read(path: str) -> str:
    return files("ray_operator.programs").joinpath(path).read_text(encoding="utf-8")


@cache
def _script(name: str) -> str:
    lines = (line.strip() for line in _read(f"{name}.sh").splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def _quoted(value: str) -> str:
    """shlex.quote would turn each of a Python program's single quotes into five characters."""
    if "'" not in value:
        return shlex.quote(value)
    for special in '\\"$`':  # the backslash first
        value = value.replace(special, "\\" + special)
    return f'"{value}"'


@cache
def _python(program: str) -> str:
    imports: set[str] = set()
    kept: list[ast.stmt] = []
    defined: set[str] = set()
    # Last first: the program itself is kept whole, and other modules only as far as they are needed.
    for module in reversed(dict.fromkeys(_with_imported(program))):
        statements = _statements(module)
        body = [each for each in statements if not isinstance(each, ast.Import | ast.ImportFrom)]
        needed = body if module == program else _needed(body, _imported_from(module, program))
        names = {name for each in needed for name in _names(each, ast.Store)}
        if names & defined:
            raise ValueError(f"two modules of {program} define {sorted(names & defined)}")
        kept, defined = needed + kept, defined | names
        used = {name for each in needed for name in _names(each, ast.Load)}
        imports |= {ast.unparse(each) for each in _standard_imports(statements) if _names(each, ast.Store) & used}
    source = "\n".join([*_import_lines(imports, kept), *map(ast.unparse, kept)])
    return re.sub(r"(?m)^( {4})+", lambda indent: " " * (len(indent[0]) // 4), re.sub(r"\n+", "\n", source)) + "\n"


def _import_lines(imports: set[str], body: list[ast.stmt]) -> Iterator[str]:
    if any(isinstance(node, ast.AnnAssign) for each in body for node in ast.walk(each)):
        yield "from __future__ import annotations"
    yield from sorted(each for each in imports if each.startswith("from "))
    if modules := sorted(each.removeprefix("import ") for each in imports if each.startswith("import ")):
        yield f"import {', '.join(modules)}"


def _with_imported(module: str) -> Iterator[str]:
    """The module, after those of ours that it imports."""
    for imported, _ in _our_imports(module):
        yield from _with_imported(imported)
    yield module


def _our_imports(module: str) -> Iterator[tuple[str, set[str]]]:
    """Programs import names from each other, never modules, since the text is one namespace."""
    for each in _statements(module):
        if isinstance(each, ast.ImportFrom) and each.module and each.module.startswith(_PACKAGE):
            yield each.module.removeprefix(_PACKAGE), {alias.name for alias in each.names}


def _imported_from(module: str, program: str) -> set[str]:
    imports = (each for user in _with_imported(program) for each in _our_imports(user))
    return {name for source, names in imports if source == module for name in names}


def _standard_imports(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The other imports, one for each name."""
    for each in statements:
        if isinstance(each, ast.Import):
            yield each
        elif isinstance(each, ast.ImportFrom) and not str(each.module).startswith(_PACKAGE):
            yield from (ast.ImportFrom(each.module, [alias], 0) for alias in each.names)


def _needed(body: list[ast.stmt], wanted: set[str]) -> list[ast.stmt]:
    """The statements that define the wanted names, and those that they use in turn."""
    found = [each for each in body if _names(each, ast.Store) & wanted]
    more = wanted.union(*(_names(each, ast.Load) for each in found))
    return found if more == wanted else _needed(body, more)


@cache
def _names(statement: ast.stmt, context: type[ast.expr_context]) -> set[str]:
    """The names that a top-level statement defines (ast.Store) or uses (ast.Load)."""
    if context is ast.Store:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return {statement.name}
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            return set()
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


@cache
def _statements(module: str) -> list[ast.stmt]:
    """Without docstrings, and without the annotations of functions."""
    tree = ast.parse(_read(module.replace(".", "/") + ".py"))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[bool(ast.get_docstring(node)) :] or [ast.Pass()]
    return tree.body

"""The one resolver: from a built-in name, `FILE.py:NAME` or `module:NAME` to the object.

Only names that the user gave reach `resolve`. A name read from a stored folder never does.
"""

import ast
import hashlib
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from npbench.errors import InputError, unknown

_loaded: set[Path] = set()
"""The user's files that have run in this process."""
_MOST_LISTED = 20


class _Address(NamedTuple):
    """The two halves of `FILE.py:NAME` or `module:NAME`."""

    place: str
    name: str


def is_plugin(name: Any) -> bool:
    """Whether this is meant as `FILE.py:NAME` or `module:NAME`."""
    return isinstance(name, str) and (":" in name or name.endswith(".py"))


def resolve(kind: str, name: Any, built_in: Mapping[str, Any]) -> Any:
    """What a name stands for. In Python, an object may stand for itself."""
    if is_plugin(name):
        return load(name)
    if not is_name(name):
        return name
    if not isinstance(name, str) or name not in built_in:
        raise unknown(kind, str(name), built_in)
    return built_in[name]


def is_name(value: Any) -> bool:
    """Whether this was typed, rightly or wrongly, rather than made in Python."""
    return value is None or isinstance(value, str | int | float | list | dict)


def is_own(name: Any) -> bool:
    """Whether this is the user's component, by name or as an object."""
    return is_plugin(name) or not is_name(name)


def is_factory(part: Any) -> bool:
    """Whether this makes the component, rather than being it."""
    return inspect.isclass(part) or inspect.isroutine(part) or isinstance(part, partial)


def name_of(part: Any) -> Any:
    """The name under which a config records a component."""
    if is_plugin(part):
        place, name = _split(part)
        return f"{Path(os.path.normpath(place)).as_posix()}:{name}"
    if is_name(part):
        return part
    if isinstance(part, partial):
        maker = part.func
    elif is_factory(part):
        maker = part
    else:
        maker = type(part)
    return f"{maker.__module__}:{maker.__name__}"


def short_name(name: str) -> str:
    """`Model` for `folder/own.py:Model`. It is safe in a folder's name."""
    return name.rpartition(":")[2]


def load(plugin: str) -> Any:
    """Run the plug-in's code, and return the object that it names."""
    place, name = _split(plugin)
    module = _module(place)
    if hasattr(module, name):
        return getattr(module, name)
    problem = f"{place} has no '{name}'"
    if defined := _defined_in(module):
        problem += f"; it defines {', '.join(defined[:_MOST_LISTED])}"
    raise InputError(problem)


def _defined_in(module: ModuleType) -> list[str]:
    """The names of its own classes and functions, without those that it imports."""
    return [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__
    ]


def file_of(plugin: str) -> Path | None:
    module = _module(_split(plugin).place)
    file = getattr(module, "__file__", None)
    return Path(file) if file else None


def digest(plugin: str) -> str:
    """It changes when the plug-in's file does, or a file of the same project that it imports.

    npbench's own classes have none, as its built-in models have none.
    """
    file = file_of(plugin)
    if file is None or file.suffix != ".py" or plugin.startswith(f"{__package__}."):
        return ""
    return _digest(file, _import_root(_split(plugin).place, file))


def _import_root(place: str, file: Path) -> Path:
    """The folder from which the absolute imports of a plug-in's own project start."""
    if place.endswith(".py"):
        return file.parent
    enclosing_packages = place.count(".")
    if file.name == "__init__.py":
        enclosing_packages += 1
    return file.parents[enclosing_packages]


def digests(names: Mapping[str, Any]) -> dict[str, str]:
    """The digest of each of these components that is a plug-in, by its kind."""
    return {kind: digest(name) for kind, name in names.items() if is_plugin(name)}


def blame(error: BaseException) -> str:
    """The last line of a plug-in that an error passed through, or nothing."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.resolve() in _loaded:
            return f"{file.name}:{frame.lineno}"
    return ""


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Report its failure plainly. What it prints goes where it cannot spoil JSON."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        line = blame(error)
        place = f" at {line}" if line else ""
        raise InputError(f"{doing} raised {type(error).__name__}{place}: {error}") from error


def _split(plugin: str) -> _Address:
    place, _, name = plugin.rpartition(":")
    if not (place and name.isidentifier()):
        raise InputError(f"write '{plugin}' as FILE.py:NAME or module:NAME")
    return _Address(os.path.expanduser(place), name)  # noqa: PTH111


def _module(place: str) -> ModuleType:
    return _module_from_file(place) if place.endswith(".py") else _imported_module(place)


def _module_from_file(place: str) -> ModuleType:
    if not os.path.isfile(place):  # noqa: PTH113, as `is_file` raises on a very long name.
        raise InputError(f"there is no Python file {place}")
    file = Path(place).resolve()
    with users_code(f"loading {place}"):
        return _run(file, _digest(file, file.parent))


def _imported_module(place: str) -> ModuleType:
    if not all(part.isidentifier() for part in place.split(".")):
        raise InputError(f"{place} is neither a file that ends in .py nor the name of a module")
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)  # As `python -m` would find it.
    with users_code(f"importing {place}"):
        module = importlib.import_module(place)
    if module.__file__ and not place.startswith("npbench."):
        _loaded.add(Path(module.__file__).resolve())
    return module


@cache
def _run(file: Path, code_digest: str) -> ModuleType:
    """Run a file once for each version of its code.

    It runs from the source, as cached bytecode can miss an edit made within the same second.
    """
    module = ModuleType(f"npbench_plugin_{file.stem}_{code_digest[:8]}".replace(".", "_"))
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(file.parent))  # Its neighbours are importable, as a script's are.
    _loaded.add(file)
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module


def _digest(file: Path, root: Path) -> str:
    """Of the syntax trees, so that a comment or another kind of line ending is no edit."""
    trees: dict[Path, ast.AST] = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if path not in trees:
            trees[path] = ast.parse(path.read_bytes(), path.name)
            waiting += _imported_files(trees[path], path, root)
    code = "".join(ast.unparse(tree) for tree in trees.values())
    return hashlib.sha256(code.encode()).hexdigest()[:20]


def _imported_files(tree: ast.AST, file: Path, root: Path) -> Iterator[Path]:
    """The files of the plug-in's own project that `file` imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            level = 0
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            level = node.level  # The number of leading dots.
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            parts = name.strip(".").split(".")
            if level > 0:
                yield from _files_along(file.parents[level - 1], parts)
            elif _is_own_package(parts[0], file, root):
                yield from _files_along(root, parts)


def _is_own_package(package: str, file: Path, root: Path) -> bool:
    if package == "npbench":
        return False
    if root.name.endswith("-packages"):
        # In an environment's folder of packages, the others are not the plug-in's own.
        return package == file.relative_to(root).parts[0]
    return True


def _files_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    """The files in `folder` that importing the dotted name of these `parts` runs."""
    path = folder
    for part in parts:
        path /= part
        for candidate in (Path(f"{path}.py"), path / "__init__.py"):
            if candidate.is_file():
                yield candidate

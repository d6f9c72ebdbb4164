"""Imports of a user's own files, as they are on disk now.

Python serves a module that it has run, whatever became of the file, and trusts a .pyc after an edit that keeps the
file's size and second. So the modules of the folders that references name are read from source, and watched for edits.
"""

import hashlib
import importlib
import importlib.util
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple


class _Source(NamedTuple):
    folder: Path  # The watched one through which it was found.
    file: Path
    text: bytes


_watched: set[Path] = set()
_unnamed_packages: dict[str, Path] = {}  # Folders that imports cannot find by name, by the name given to each.
_sources: dict[str, _Source] = {}  # By module.
added_folders: list[str] = []  # At the end of `sys.path`.


def import_file(path: Path) -> ModuleType:
    """Like a script, the file may import those beside it. It may also import from its package, by name or with dots."""
    path = path.resolve()
    top = path.parent
    while _is_package(top) and _is_package(top.parent) and top != top.parent:
        top = top.parent
    folders = [top.parent, path.parent] if _is_package(top) else [top]
    _refresh({*folders, top, Path.cwd()})
    for folder in reversed(folders):
        _prefer(folder)
    name = ".".join([_package_name(top), *path.parent.relative_to(top).parts, _unique_name(path)])
    if name not in sys.modules:
        loader = _Loader(name, str(path), path.parent)
        spec: Any = importlib.util.spec_from_file_location(name, path, loader=loader, submodule_search_locations=None)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException:
            sys.modules.pop(name, None)
            raise
    return sys.modules[name]


def import_named(module: str) -> ModuleType:
    if not module.startswith("coev."):
        _prefer(Path.cwd())  # `python -m coev` looks there, and so should the `coev` command.
        home = _home_of(module.partition(".")[0])
        _refresh({Path.cwd(), *([home.parent] if home else [])})
    return importlib.import_module(module)


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _unique_name(path: Path) -> str:
    """After the whole path, so that it shadows no package and no other file of that name."""
    return f"{path.stem.replace('.', '_')}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"


def _package_name(folder: Path) -> str:
    """The name under which imports find `folder`: its own if it is a package and that name is free."""
    if _is_package(folder) and folder.name.isidentifier() and _home_of(folder.name) == folder:
        return folder.name
    if (name := _unique_name(folder)) not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name], _unnamed_packages[name] = importlib.util.module_from_spec(spec), folder
        if _is_package(folder):  # Its `__init__.py` runs only if something is asked of it.
            vars(sys.modules[name])["__getattr__"] = lambda member: _member(folder, member)
    return name


def _member(package: Path, name: str) -> Any:
    if name.startswith("__") or _holds(package, name):
        raise AttributeError(name)
    return getattr(import_file(package / "__init__.py"), name)


def _holds(folder: Path, module: str) -> bool:
    return (folder / f"{module}.py").is_file() or _is_package(folder / module)


def _home_of(name: str) -> Path | None:
    """The file of a top-level module, or the folder of a package."""
    with suppress(ValueError):  # As for `__main__`, which has no spec.
        if spec := importlib.util.find_spec(name):
            place = next(iter(spec.submodule_search_locations or ()), spec.has_location and spec.origin)
            return Path(place).resolve() if place else None
    return None


def _prefer(folder: Path) -> None:
    """Search `folder` after Python's own path, and before the other added ones, whose modules of one name give way."""
    added_folders[:] = [entry for entry in added_folders if entry in sys.path]
    if str(folder) not in sys.path or str(folder) in added_folders:
        added_folders[:] = dict.fromkeys([str(folder), *added_folders])
        sys.path[:] = [entry for entry in sys.path if entry not in added_folders] + added_folders
    others = {name: one.folder for name, one in _sources.items() if one.folder != folder and "." not in name}
    _forget({other for name, other in others.items() if not _is_on_own_path(other) and _holds(folder, name)})


def _is_on_own_path(folder: Path) -> bool:
    return any(Path(entry).resolve() == folder for entry in sys.path if entry not in added_folders)


def _refresh(folders: set[Path]) -> None:
    """After an edit all their modules are run again, since any may hold on to something from the edited one."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    if not folders <= _watched:
        _watched.update(folders)
        for name, module in list(sys.modules.items()):  # Those that the user has imported already.
            spec = vars(module).get("__spec__") if type(module) is ModuleType else None
            if name not in _sources and spec and spec.name == name and (folder := _watched_folder(spec)):
                _sources[name] = _Source(folder, Path(spec.origin), _read(Path(spec.origin)))
    if any(one.folder in folders and _read(one.file) != one.text for one in _sources.values()):
        _forget(folders)


def _forget(folders: set[Path]) -> None:
    names = {name for name, one in _sources.items() if one.folder in folders}
    for name in [name for name in _sources if name in names or name.partition(".")[0] in names]:
        del _sources[name]
        module, (package, _, member) = sys.modules.pop(name, None), name.rpartition(".")
        if getattr(sys.modules.get(package), "__dict__", {}).get(member, name) is module:
            delattr(sys.modules[package], member)
    if names:
        importlib.invalidate_caches()


def _read(file: Path) -> bytes:
    with suppress(OSError):
        return file.read_bytes()
    return b""


def _watched_folder(spec: ModuleSpec) -> Path | None:
    top = spec.name.partition(".")[0]
    if not (spec.origin and spec.origin.endswith(".py")) or top == "coev" or top in sys.stdlib_module_names:
        return None
    if top in _unnamed_packages:
        return _unnamed_packages[top]
    if "site-packages" in spec.origin or "dist-packages" in spec.origin:
        return None
    depth = spec.name.count(".") + (spec.submodule_search_locations is not None)
    return next((folder for folder in Path(spec.origin).parents[depth : depth + 1] if folder in _watched), None)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, folder: Path) -> None:
        super().__init__(name, path)
        self._folder = folder

    def get_code(self, fullname: str) -> CodeType:
        text = self.get_data(self.path)
        _sources[fullname] = _Source(self._folder, Path(self.path), text)
        return self.source_to_code(text, self.path)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and (folder := _watched_folder(spec)):
            spec.loader = _Loader(name, spec.loader.path, folder)
        return spec

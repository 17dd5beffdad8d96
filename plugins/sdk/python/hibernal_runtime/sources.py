"""Keeps Python sources in memory, for late imports and for tracebacks.

The folders on `sys.path` exist only at build time. Their `.py` files are
compressed then, and a run imports from those. Data files are not kept.
"""

import importlib
import importlib.abc
import importlib.util
import linecache
import os
import re
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

# componentize-py mounts the folders that the build names at /0, /1 and so on.
_STANDARD_LIBRARY, _SDK, _PLUGIN, _PACKAGES = "/python", "/0", "/1", "/2"

_CANNOT_RUN = {"test", "idlelib", "tkinter", "turtledemo", "ensurepip", "pydoc_data"}

# Imported ahead of time because a late import makes the run's snapshots larger.
_OFTEN_LATE = ("_strptime", "encodings.ascii", "encodings.latin_1", "encodings.idna")

_compressed: dict[str, bytes] = {}
_folders: set[str] = set()


def pack() -> None:
    for name in _OFTEN_LATE:
        importlib.import_module(name)
    modules = list(sys.modules.values())
    imported = {getattr(module, "__dict__", {}).get("__file__") for module in modules}
    for root in (_STANDARD_LIBRARY, _SDK, _PLUGIN, _PACKAGES):
        standard = root == _STANDARD_LIBRARY
        for folder, subfolders, files in os.walk(root):
            subfolders[:] = [
                name
                for name in subfolders
                if name.isidentifier()
                and not (standard and name in _CANNOT_RUN)
                and not os.path.exists(f"{folder}/{name}/pyvenv.cfg")
            ]
            _folders.add(folder)
            for path in (f"{folder}/{name}" for name in files if name.endswith(".py")):
                if not (standard and path in imported):
                    with open(path, "rb") as file:
                        _compressed[path] = zlib.compress(file.read(), 3)


class _Importer(importlib.abc.SourceLoader):
    def __init__(self, path: str) -> None:
        self.path = path

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        stems = [f"{folder}/{name.rpartition('.')[2]}" for folder in path or sys.path]
        for stem in stems:
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if file in _compressed:
                    return importlib.util.spec_from_loader(name, cls(file))
        if portions := [stem for stem in stems if stem in _folders]:
            namespace = ModuleSpec(name, None)
            namespace.submodule_search_locations = portions
            return namespace
        return None

    def get_filename(self, fullname: str) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        if path not in _compressed:
            raise FileNotFoundError(f"{path}: data files can be read only at build time")
        return zlib.decompress(_compressed[path])


_read_lines = linecache.updatecache


def _lines(filename: str, module_globals: dict[str, object] | None = None) -> list[str]:
    if filename not in _compressed:
        return _read_lines(filename, module_globals)
    source = importlib.util.decode_source(zlib.decompress(_compressed[filename]))
    return source.splitlines(keepends=True)


def install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Importer)
    linecache.updatecache = _lines


def shorten_paths(trace: str) -> str:
    """Names files as they are named in the plugin's folder."""
    return re.sub(f'File "({_SDK}|{_PLUGIN}|{_PACKAGES})/', 'File "', trace)

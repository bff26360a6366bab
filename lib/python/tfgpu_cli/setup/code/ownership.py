"""Tells the project's own modules from those that have to be installed."""

import functools
from collections.abc import Iterable, Iterator, Mapping

from tfgpu_cli.setup.code import aliases, modules
from tfgpu_cli.setup.code.facts import Facts

# Where a package lies that is installed, or found from the project's folder.
_SOURCE_ROOTS = ("", "src/", "lib/", "python/")
# A name such as `utils` may be in thousands of folders.
_MOST_PLACES = 20


class OwnModules:
    """The modules of one project. A folder is written as "" or "a/b/", and a module as "a/b/c".

    Code can put any folder on its path, so a name that the project has anywhere is its own. But a
    name that is also a known package's has to be where Python would find it: `callbacks/wandb.py`
    does not stand in for wandb.
    """

    def __init__(self, name: str, files: Mapping[str, Facts], other_modules: Iterable[str]) -> None:
        self._files = files
        self._edits_path = any(facts.edits_path for facts in files.values())
        self._provided = {module for facts in files.values() for module in facts.provides}
        if "__init__.py" in files:
            self._provided.add(name)

        # Each module's file, which is "" for a folder without __init__.py or a compiled module.
        self._modules: dict[str, str] = dict.fromkeys(other_modules, "")
        for file in files:
            if file.endswith(".py"):
                self._modules[file.removesuffix(".py").removesuffix("/__init__")] = file
        for module in list(self._modules):
            while (module := module.rpartition("/")[0]) and module not in self._modules:
                self._modules[module] = ""
        self._places: dict[str, list[str]] = {}
        for module in sorted(self._modules, key=lambda path: (path.count("/"), path)):
            top = module.rpartition("/")[2]
            self._places.setdefault(top, []).append(module.removesuffix(top))
        self._places_for = functools.cache(self._find_places)
        self._files_of = functools.cache(self._find_files)

    def top_level(self) -> set[str]:
        """Returns the names that can be imported from the project's folder, or its src/."""
        return {
            top
            for top, places in self._places.items()
            if any(place in _SOURCE_ROOTS and self._modules[place + top] for place in places)
        }

    def resolve(self, importer: str, path: str) -> list[str] | None:
        """Returns the files that an import runs, or None if it is not the project's own."""
        top = path.partition(".")[0]
        if top and top not in self._places:
            if top in self._provided:
                return []
            return None
        folder = importer[: importer.rfind("/") + 1]
        if not top:
            return self._resolve_relative(folder, path)

        is_known = modules.is_known(path)
        found: list[str] | None = None
        for place in self._places_for(folder, self._files[importer].is_script, top, is_known):
            module = place + top
            if self._modules[module] == importer and not importer.endswith("/__init__.py"):
                continue
            submodule = place + "/".join(path.split(".")[:2])
            has_submodule = "." in path and submodule in self._modules
            # Python prefers an installed package to a folder without __init__.py.
            if self._modules[module] or (has_submodule and top not in aliases.ROOTS):
                return self._files_of(place, path)
            if not is_known:
                found = []
        return found

    def _find_places(self, folder: str, is_script: bool, top: str, is_known: bool) -> list[str]:
        """Returns the folders that have a module `top`, the likeliest first."""
        runs_from_its_folder = is_script or not self._is_package(folder)
        likely = list(_SOURCE_ROOTS)
        if runs_from_its_folder or not is_known:
            likely.insert(0, folder)
        may_be_anywhere = not is_known or (self._edits_path and top not in aliases.ROOTS)
        for parent in _parents(folder):
            if not is_known or (top not in aliases.ROOTS and not self._is_package(parent)):
                likely.append(parent)
        places = [place for place in likely if place + top in self._modules]

        if may_be_anywhere and not modules.is_ever_standard(top):
            for place in self._places[top][:_MOST_PLACES]:
                if not is_known or not self._is_package(place):
                    places.append(place)
        return places

    def _is_package(self, folder: str) -> bool:
        return f"{folder}__init__.py" in self._files

    def _resolve_relative(self, folder: str, path: str) -> list[str]:
        rest = path.lstrip(".")
        levels_up = len(path) - len(rest) - 1
        folders = [folder, *_parents(folder)]
        if levels_up >= len(folders):
            return []
        return self._files_of(folders[levels_up], rest)

    def _find_files(self, place: str, path: str) -> list[str]:
        """Returns the file of each package on the way to `path`, and of the module itself."""
        files = []
        module = place
        for part in path.split("."):
            module += part
            if module not in self._modules:
                break
            if self._modules[module]:
                files.append(self._modules[module])
            module += "/"
        return files


def _parents(folder: str) -> Iterator[str]:
    while folder:
        folder = folder[: folder.rfind("/", 0, -1) + 1]
        yield folder

"""Tells what a project cannot run without, from what only some of its programs need."""

import collections
from collections.abc import Iterable, Mapping

from tfgpu_cli.setup.code import facts
from tfgpu_cli.setup.code.roles import Graph, Role

# A folder with more programs than this is a collection, such as the lessons of a course.
_MOST_PROGRAMS_OF_A_FOLDER = 12
_USUAL_ENTRY_POINTS = ("train.py", "main.py", "run.py")
_MOST_ENTRY_POINTS = 3
# Of more programs than this, an even sample stands for all.
_MOST_PROGRAMS = 128


class Centre:
    """A program is a start that uses TensorFlow.

    What the project's packages or its foremost scripts need is central, and so is what half of
    its programs need.
    """

    def __init__(self, role_of: Mapping[str, Role], graph: Graph) -> None:
        programs = sorted(
            name for name, role in role_of.items() if role.is_start and role.uses_tensorflow
        )
        entries = [*_package_entries(role_of), *_foremost_scripts(role_of, programs)]
        self._files = _needed_by(dict.fromkeys(entries, 1), graph).keys()

        sample = programs[:: len(programs) // _MOST_PROGRAMS + 1]
        self._programs = len(sample)
        self._needing = _needed_by({name: 1 << bit for bit, name in enumerate(sample)}, graph)

    def has(self, file: str) -> bool:
        """Returns whether a package or a foremost script needs this file."""
        return file in self._files

    def most_programs_need(self, files: Iterable[str]) -> bool:
        """Returns whether at least half of the programs need one or another of these files."""
        programs = 0
        for file in files:
            programs |= self._needing.get(file, 0)
        return programs != 0 and 2 * programs.bit_count() >= self._programs


def _package_entries(role_of: Mapping[str, Role]) -> list[str]:
    entries = []
    for name, role in role_of.items():
        _, _, inside = name.removeprefix("src/").partition("/")
        if role.is_main and inside in ("__init__.py", "__main__.py"):
            entries.append(name)
    return entries


def _foremost_scripts(role_of: Mapping[str, Role], programs: list[str]) -> list[str]:
    """Returns the scripts that a newcomer would try: those at the top, and train.py."""
    scripts = [name for name in programs if name.endswith(".py")]
    programs_in = collections.Counter(map(_folder, scripts))
    least_depth = min((name.count("/") for name in scripts), default=0)
    shallowest = {_folder(name) for name in scripts if name.count("/") == least_depth}
    folders = {""}
    if len(shallowest) == 1:
        folders |= shallowest
    folders = {folder for folder in folders if programs_in[folder] <= _MOST_PROGRAMS_OF_A_FOLDER}
    foremost = [
        name
        for name, role in role_of.items()
        if role.is_start and name.endswith(".py") and _folder(name) in folders
    ]

    usual = [name for name in scripts if name.rpartition("/")[2] in _USUAL_ENTRY_POINTS]
    least_depth = min((name.count("/") for name in usual), default=0)
    usual = [name for name in usual if name.count("/") == least_depth]
    if len(usual) <= _MOST_ENTRY_POINTS:
        foremost += usual
    return foremost


def _folder(name: str) -> str:
    return name.rpartition("/")[0]


def _needed_by(starts: Mapping[str, int], graph: Graph) -> dict[str, int]:
    """Gives each start's bits to every file that it cannot be imported without."""
    bits = dict(starts)
    waiting = collections.deque(starts)
    is_waiting = set(starts)
    while waiting:
        name = waiting.popleft()
        is_waiting.remove(name)
        for target, condition in graph[name].items():
            if condition == facts.REQUIRED and bits[name] & ~bits.get(target, 0):
                bits[target] = bits.get(target, 0) | bits[name]
                if target not in is_waiting:
                    is_waiting.add(target)
                    waiting.append(target)
    return bits

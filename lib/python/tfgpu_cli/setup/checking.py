"""Holds what a project's code uses against its environment, and says what would help."""

import itertools
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfgpu_cli import bounds
from tfgpu_cli.setup import contents, digests, imported, importing, signs
from tfgpu_cli.setup.code import api, modules
from tfgpu_cli.setup.code.model import Code, Use
from tfgpu_cli.setup.importing import Failure
from tfgpu_cli.setup.progress import Progress
from tfgpu_cli.setup.reading.listing import quoted
from tfgpu_cli.setup.steps import Chosen
from tfgpu_keg import startup_code

_OTHER_VERSION = (
    "If the code needs that package from another time, name the day with --as-of. "
    "If the package needs another TensorFlow, name that with --tensorflow."
)


@dataclass(frozen=True)
class Problem:
    """Something that the code uses and the environment lacks. `main` code cannot run without it."""

    name: str
    source: str
    why: str
    fix: str
    main: bool


def check(
    folder: Path, code: Code, earlier: Mapping[str, Any], progress: Progress
) -> dict[str, Any]:
    """Tries the code's imports and names. Returns the `failures`, and a digest of what was tried.

    An `earlier` result is returned as it is if neither those nor the packages have changed.
    """
    is_import = {use.name: False for use in code.names if not use.is_optional}
    is_import |= {use.name: True for use in code.imports if not use.is_optional}
    # In the order of the alphabet, apart from TensorFlow: others are held to work beside it.
    names = sorted(is_import, key=lambda name: (not name.startswith("tensorflow"), name))
    to_try = {name: is_import[name] for name in names}
    digest = digests.of(to_try, contents.versions(folder), startup_code.files(has_runtime=True))
    # What failed may have been mended outside the environment, as with a system's library.
    if earlier.get("of") == digest and not _fails_main_code(code, earlier["failures"]):
        return dict(earlier)
    if to_try:
        progress.step("Checking the project's imports")
    return {"of": digest, "failures": importing.failures(folder, to_try)}


def foresee(chosen: Chosen, python: str, packages: Mapping[str, str]) -> dict[str, Failure]:
    """Returns the failures that can be told before anything is installed."""
    series = chosen.plan.stack.series
    keras_2 = chosen.selection.candidates[0].keras_2
    failures = {}
    for use in _required(chosen.code):
        if signs.is_tensorflows(use.name):
            if api.has(series, use.name, keras_2) is False:
                failures[use.name] = {"error": f"TensorFlow {series} lacks it"}
        elif not (modules.is_standard(use.name, python) or _may_supply(packages, use.name)):
            error = "no package that would be installed is known to have it"
            failures[use.name] = {"error": error, "missing": _shortest_known(use.name)}
    return failures


def problems(chosen: Chosen, failures: Mapping[str, Failure]) -> list[Problem]:
    """Returns the problems, those of the main code first.

    A module that is missing is one problem, and so is a package whose names all fail alike.
    """
    found: dict[tuple[str, str], Problem] = {}
    every = [*_python_2(chosen.code), *_of_failures(chosen, failures)]
    for problem in sorted(every, key=lambda problem: not problem.main):
        key = (problem.name, "")
        if problem.fix == _OTHER_VERSION:
            key = (problem.name.partition(".")[0], problem.why)
        found.setdefault(key, problem)
    return list(found.values())


def _required(code: Code) -> list[Use]:
    return [use for use in [*code.imports, *code.names] if not use.is_optional]


def _fails_main_code(code: Code, failures: Mapping[str, Failure]) -> bool:
    return any(use.is_central and use.name in failures for use in code.imports)


def _may_supply(packages: Mapping[str, str], module: str) -> bool:
    """Returns whether a package is known to give the module, or is named like it."""
    like = module.partition(".")[0].lower().replace("_", "-")
    return any(name in packages for name in modules.providers(module)) or like in packages


def _shortest_known(name: str) -> str:
    """Returns the start of a name that is a known module, or else its first part."""
    starts = list(itertools.accumulate(name.split("."), "{}.{}".format))
    return next(filter(modules.is_known, starts), starts[0])


def _python_2(code: Code) -> Iterator[Problem]:
    for use in code.python_2:
        why = "this is Python 2, for which no TensorFlow is served"
        fix = "Convert it to Python 3, for instance with 2to3."
        yield Problem(use.location.file, str(use.location), why, fix, use.is_central)


def _of_failures(chosen: Chosen, failures: Mapping[str, Failure]) -> Iterator[Problem]:
    imports = {use.name for use in chosen.code.imports}
    for use in _required(chosen.code):
        failure = failures.get(use.name)
        if not failure or importing.NO_DRIVER in failure["error"]:
            continue
        name = use.name
        is_main = use.is_central
        missing = failure.get("missing", "")
        if missing and f"{name}.".startswith(f"{missing}."):
            name = missing

        if signs.is_tensorflows(name) and "." in name:
            fix = _fix_for_tensorflow(chosen, use.name)
            # What no release has did not run for its author either, so it is never reached.
            is_main &= use.name in imports or bool(chosen.fit.series_with(use.name))
        elif removal := bounds.removal_of(use.name):
            fix = _fix_for_removal(removal)
        elif missing and missing == _shortest_known(missing):
            fix = _fix_for_module(chosen, use.name if name == missing else missing)
        else:
            is_main &= use.name in imports
            fix = _OTHER_VERSION
        yield Problem(name, str(use.location), quoted(failure["error"]), fix, is_main)


def _fix_for_tensorflow(chosen: Chosen, name: str) -> str:
    fit = chosen.fit
    having = fit.series_with(name)
    where = f"It is in {fit.span_of(name)}."
    own = chosen.plan.stack.series
    others = [series for series in having if series in chosen.selection.runnable and series != own]
    if others:
        best = min(others, key=lambda series: (fit.shortfall(series), fit.rank(series)))
        return f"{where} --tensorflow {best} has it."
    if own in having:
        return "This release should have it. Check which Keras and other packages the project pins."
    if having:
        return f"{where} None of those runs on this card."
    return "No release that tfgpu serves is known to have it."


def _fix_for_removal(removal: bounds.Removal) -> str:
    if not removal.needs:
        return (
            f"It needs Python {removal.python}: name one with --python, or an older --tensorflow."
        )
    needs = " ".join(map(shlex.quote, removal.needs))
    return f"It needs: pip install {needs}. If that is refused, name an older --tensorflow."


def _fix_for_module(chosen: Chosen, module: str) -> str:
    for group in imported.offers(chosen.project, module):
        return f"--group {shlex.quote(group)} installs it."
    if package := modules.package_for(module):
        advice = f"To add it, run in the environment: pip install {package}"
        if reason := modules.why_not_unasked(package):
            return f"{package} {reason}, so it is not installed unasked. {advice}"
        return advice
    if modules.is_known(module):
        return "The Python index has no package for it."
    return (
        "tfgpu knows no package for it, and does not guess. "
        "Find it in the project's README, and add it with pip."
    )

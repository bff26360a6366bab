"""The options that setup remembers in an environment's marker file, until --reset.

They are stored under the names that they have on the command line. --trust-project is never among
them: it is given to files that the user has looked at, and a `git pull` can change those.
"""

import dataclasses
import os
import shlex
from pathlib import Path
from typing import Any

from tfgpu_cli.choice.options import Options
from tfgpu_cli.choice.request import Request
from tfgpu_cli.setup import folders
from tfgpu_cli.setup.options import SetupOptions

Remembered = dict[str, Any]

# These describe one machine, so naming other cards forgets them all.
_MACHINE = ("cc", "driver", "virtual", "no-avx")


def not_overridden(stored: Remembered, options: SetupOptions, project: Path) -> Remembered:
    """Returns those of the stored options that this run does not give anew."""
    return _without_given(stored, options, options.request, project)


def apply(remembered: Remembered, options: SetupOptions, project: Path) -> SetupOptions:
    """Returns the options of this run with the remembered ones added."""
    request = options.request
    request = request._replace(
        name=remembered.get("formula", request.name),
        tensorflow=remembered.get("tensorflow", request.tensorflow),
        cuda=remembered.get("cuda", request.cuda),
        cudnn=remembered.get("cudnn", request.cudnn),
        cc=remembered.get("cc", request.cc),
        driver=remembered.get("driver", request.driver),
        virtual=remembered.get("virtual", request.virtual),
        no_avx=remembered.get("no-avx", request.no_avx),
    )
    if remembered.get("forward-compatible"):
        request = request._replace(forward_compatible="1")
    files = [str(project / name) for name in remembered.get("requirements", ())]
    return dataclasses.replace(
        options,
        request=request,
        requirements=(*files, *options.requirements),
        groups=tuple(remembered.get("group", options.groups)),
        python=remembered.get("python", options.python),
        nearest=remembered.get("nearest", options.nearest),
        as_of=remembered.get("as-of", options.as_of),
        no_install_project=remembered.get("no-install-project", options.no_install_project),
    )


def for_next_run(
    stored: Remembered, options: SetupOptions, project: Path, request: Request
) -> Remembered:
    """Returns the stored options with those that were typed now. Variables are not remembered."""
    typed = options.typed_request
    if typed.saved_output:
        # The file may be gone next time, so what it said is remembered in its place.
        typed = typed._replace(
            cc=",".join(request.capabilities),
            driver=request.driver or "",
            virtual=request.virtual or "none",
        )
    remembered = _without_given(stored, options, typed, project) | _given(options, typed, project)
    for name in _MACHINE:
        if str(remembered.get(name)).lower() == "auto":
            del remembered[name]
    return dict(sorted(remembered.items()))


def note(remembered: Remembered) -> list[str]:
    """Returns the sentence that shows remembered options to the user, if there are any."""
    words = []
    for name, value in remembered.items():
        if value is True:
            words.append(f"--{name}")
        elif isinstance(value, list):
            words += [f"--{name}={shlex.quote(item)}" for item in value]
        else:
            words.append(f"--{name}={shlex.quote(value)}")
    if not words:
        return []
    return [f"Remembered from an earlier run: {' '.join(words)}. --reset forgets that."]


def _without_given(
    stored: Remembered, options: SetupOptions, request: Options, project: Path
) -> Remembered:
    given = set(_given(options, request, project))
    if request.cc or request.saved_output:
        given.update(_MACHINE)
    if given & {"formula", "tensorflow"}:
        given.update(("formula", "tensorflow"))
    return {name: value for name, value in stored.items() if name not in given}


def _given(options: SetupOptions, request: Options, project: Path) -> Remembered:
    files = folders.named_files(options, project)
    values = {
        "requirements": [os.path.relpath(file, project) for file in files],
        "group": list(options.groups),
        "python": options.python,
        "nearest": options.nearest,
        "as-of": options.as_of,
        "no-install-project": options.no_install_project,
        "tensorflow": request.tensorflow,
        "cuda": request.cuda,
        "cudnn": request.cudnn,
        "cc": request.cc,
        "driver": request.driver,
        "virtual": request.virtual,
        "no-avx": request.no_avx,
        "forward-compatible": bool(request.forward_compatible),
    }
    if request.name != Options().name:
        values["formula"] = request.name
    return {name: value for name, value in values.items() if value}

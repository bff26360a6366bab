"""Makes pip and uv take versions that fit an environment's TensorFlow, or refuse.

`install` writes the guard into a virtual environment. tfgpu_guard.py, which it copies there, says
how it works.
"""

import os
import re
from pathlib import Path
from typing import Dict, Iterable, List, Mapping

from tfgpu_keg.guard import tfgpu_guard
from tfgpu_stack import packages

# Each of these installs the module `tensorflow`, over the files of any other.
TENSORFLOWS = (
    "tensorflow",
    "tensorflow-gpu",
    "tensorflow-cpu",
    "tensorflow-macos",
    "tensorflow-intel",
    "tensorflow-rocm",
    "tensorflow-aarch64",
    "tensorflow-cpu-aws",
    "tensorflow-directml",
    "intel-tensorflow",
    "tf-nightly",
    "tf-nightly-gpu",
    "tf-nightly-cpu",
)
# How many major releases of CUDA, before and after the stack's, are kept out.
_OTHER_CUDAS = 4

_HEADING = "# tfgpu: what pip and uv have to keep to, so that TensorFlow goes on working."
# These are functions and not UV_CONSTRAINT, since a variable would stay set when the user goes
# straight on to another environment. `eval` keeps a user's alias from breaking the script.
ACTIVATION = {
    "activate": f"""
{_HEADING}
case "$(command -v uv)" in /*)
    eval 'uv () {{
        if [ "${{1-}}" = pip ] && [ -f "${{VIRTUAL_ENV-}}/{tfgpu_guard.CONSTRAINTS}" ]; then
            "$VIRTUAL_ENV/bin/python" -I -m tfgpu_guard "$@"
        else
            command uv "$@"
        fi
    }}'
esac
""",
    "activate.fish": f"""
{_HEADING}
if command -q uv; and not functions -q uv
    function uv
        if test "$argv[1]" = pip; and test -f "$VIRTUAL_ENV/{tfgpu_guard.CONSTRAINTS}"
            "$VIRTUAL_ENV/bin/python" -I -m tfgpu_guard $argv
        else
            command uv $argv
        end
    end
end
""",
}


def constraints(
    tensorflow: packages.Package, cuda: Mapping[str, str], bounds: Iterable[str]
) -> List[str]:
    """Returns the lines of a constraints file that keeps this TensorFlow working.

    `cuda` has the versions of NVIDIA's packages, and `bounds` what TensorFlow needs undeclared.
    """
    lines = [f"{tensorflow.name}=={tensorflow.version}"]
    lines += [f"{name}<0" for name in TENSORFLOWS if name != tensorflow.name]
    for name, version in cuda.items():
        lines.append(f"{name}=={version}")
        lines += [f"{other}<0" for other in _for_other_cudas(name) if other not in cuda]
    for requirement in re.findall(r"(?m)^Requires-Dist: (.+)", tensorflow.text("METADATA")):
        if not re.search(r";.*\bextra\b", requirement):
            # pip refuses a constraint that has extras.
            lines.append(re.sub(r"\[.*?\]", "", requirement).strip())
    return list(dict.fromkeys([*lines, *bounds]))


def files(site: str, lines: Iterable[str], protected: Iterable[str]) -> Dict[str, str]:
    """Returns the text of the guard's own files by path. Paths and `site` start at the prefix."""
    return {
        tfgpu_guard.CONSTRAINTS: "\n".join([_HEADING, *lines, ""]),
        tfgpu_guard.PROTECTED: "\n".join([*sorted(protected), ""]),
        f"{site}/tfgpu_guard.py": packages.text(tfgpu_guard.__file__),
        f"{site}/tfgpu_guard.pth": "import tfgpu_guard; tfgpu_guard.watch_for_pip()\n",
    }


def install(prefix: str, site: str, lines: Iterable[str], protected: Iterable[str]) -> List[str]:
    """Writes or renews the guard, and returns the paths that it wrote, other than RECORD files.

    `lines` are the constraints. `protected` names the packages in `site` that uv may change only
    under those constraints. Nothing that is written holds the environment's path.
    """
    texts = files(os.path.relpath(site, prefix), lines, protected)
    contents = {Path(prefix, path): text for path, text in texts.items()}
    for name, addition in ACTIVATION.items():
        script = Path(prefix, "bin", name)
        if script.is_file() and _HEADING not in packages.text(str(script)):
            contents[script] = packages.text(str(script)) + addition
    written = [str(path) for path, text in contents.items() if packages.text(str(path)) != text]
    for path in written:
        tfgpu_guard.replace_file(path, contents[Path(path)].encode())
    tfgpu_guard.protect(prefix, site)
    return written


def _for_other_cudas(name: str) -> List[str]:
    """Returns the names of the same library for other CUDAs, which install over its files."""
    match = re.fullmatch(r"(.+-cu)(\d+)", name)
    if not match:
        return []
    major = int(match.group(2))
    majors = range(major - _OTHER_CUDAS, major + _OTHER_CUDAS + 1)
    return [f"{match.group(1)}{other}" for other in majors if other != major]

"""Gives an installed TensorFlow 1 the compiled libraries of a later release, its runtime.

uv installs both official wheels by their hashes, one after the other. Between and after the two,
files are moved or removed, and none of TensorFlow's is changed. tfgpu_stack/tf1 describes the
result, and joins the two at import.
"""

import csv
import io
import os
import shutil
from pathlib import Path, PurePosixPath
from typing import Dict, List

from tfgpu_stack import packages, tf1

from .errors import InstallError
from .startup_code import replace_file

_OWN_ROOT_MODULE = "tensorflow/__init__.py"
# These only speed up Python code. Every other library is linked to TensorFlow 1's kernels.
_SELF_CONTAINED_LIBRARIES = ("_tf_stack.so", "fast_tensor_util.so")

# The hash and size of each file, by its path from site-packages.
Record = Dict[str, List[str]]


def make_way(site: Path) -> Path:
    """Remove TensorFlow 1's compiled parts, and move its root module out of the runtime's place.

    Returns its .dist-info folder.
    """
    for package in packages.in_folder(str(site)).values():
        info = Path(package.info)
        if package.name.startswith("tensorflow") and tf1.VERSION_HEADER in _read(info):
            break
    else:
        raise InstallError(f"{site} has no TensorFlow 1 with {tf1.PACKAGE}, so none can run there.")

    record = _read(info)
    for name in filter(_is_replaced, list(record)):
        (site / name).unlink()
        del record[name]
    _remove_empty_folders(site / tf1.PACKAGE / "include")

    (site / tf1.ROOT_MODULE).parent.mkdir()
    (site / _OWN_ROOT_MODULE).rename(site / tf1.ROOT_MODULE)
    record[tf1.ROOT_MODULE] = record.pop(_OWN_ROOT_MODULE)
    _write(info, record)
    return info


def merge(site: Path, info: Path, runtime: str) -> None:
    """Make the files of the package `runtime` those of TensorFlow 1, whose metadata is in `info`.

    pip and uv then see one package: TensorFlow 1, with its own requirements.
    """
    runtime_info = Path(packages.in_folder(str(site))[runtime].info)
    record = _read(info)
    for name, hash_and_size in _read(runtime_info).items():
        is_new_command = name.startswith("../") and name not in record
        if is_new_command:
            (site / name).unlink()  # It would call Python code of the runtime's, which never runs.
        elif not name.startswith(f"{runtime_info.name}/"):
            record[name] = hash_and_size
    _write(info, record)
    shutil.rmtree(runtime_info)


def _is_replaced(name: str) -> bool:
    """Return whether a file of TensorFlow 1 is a library or C header that the runtime replaces."""
    path = PurePosixPath(name)
    if path.parts[0] != tf1.PACKAGE or name == tf1.VERSION_HEADER:
        return False
    if path.parts[1] == "include":
        return True
    return ".so" in path.suffixes and path.name not in _SELF_CONTAINED_LIBRARIES


def _remove_empty_folders(top: Path) -> None:
    for folder, _, _ in os.walk(str(top), topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def _read(info: Path) -> Record:
    rows = csv.reader(packages.text(str(info / "RECORD")).splitlines())
    return {row[0]: row[1:] for row in rows if row}


def _write(info: Path, record: Record) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([name, *record[name]] for name in record)
    replace_file(info / "RECORD", text.getvalue().encode())

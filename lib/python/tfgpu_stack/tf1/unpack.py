"""Takes TensorFlow 1's Python code out of its wheel, into a site-packages that has the runtime."""

import base64
import csv
import hashlib
import re
import shutil
import zipfile
from pathlib import Path, PurePosixPath
from typing import Dict, List, Optional

from . import PACKAGE, ROOT_MODULE, VERSION_HEADER

# These only speed up Python code. Every other library is linked to TensorFlow 1's kernels.
SELF_CONTAINED_LIBRARIES = ("_tf_stack.so", "fast_tensor_util.so")
RUNTIME_METADATA = ("tensorflow-*.dist-info", "tensorflow_gpu-*.dist-info")

Record = Dict[str, List[str]]


def unpack(wheel: Path, site_packages: Path) -> List[Path]:
    """Installs TensorFlow 1 beside the runtime, and returns the files that it wrote.

    The caller has checked the wheel's hash. Every file keeps its content. The wheel's metadata
    takes the place of the runtime's, so pip sees one distribution: TensorFlow 1, with its own
    requirements and with the files of both.
    """
    replaced = [folder for pattern in RUNTIME_METADATA for folder in site_packages.glob(pattern)]
    if not replaced:
        raise ValueError(f"{site_packages} has no TensorFlow. Install the runtime's wheel first.")
    with zipfile.ZipFile(wheel) as archive:
        members = _wanted_members(archive)
        if ROOT_MODULE not in members or VERSION_HEADER not in members:
            raise ValueError(f"{wheel} is not a wheel of TensorFlow 1 that has {PACKAGE}.")
        record = _recorded_files(replaced)
        for name, member in members.items():
            record[name] = _write(site_packages / name, archive.read(member))

    metadata = next(name.split("/")[0] for name in members if name.endswith(".dist-info/METADATA"))
    record[f"{metadata}/RECORD"] = ["", ""]
    with (site_packages / metadata / "RECORD").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([name, *record[name]] for name in sorted(record))
    for folder in replaced:
        if folder.name != metadata:
            shutil.rmtree(folder)
    return [site_packages / name for name in members]


def _wanted_members(archive: zipfile.ZipFile) -> Dict[str, str]:
    """Returns the archive's names of the files to install, by their paths in site-packages."""
    members = {}
    for member in archive.namelist():
        destination = _destination(member)
        if destination:
            members[destination] = member
    return members


def _destination(member: str) -> Optional[str]:
    """Returns where a file of the wheel goes, or None if it is not needed."""
    name = re.sub(r"^[^/]+\.data/purelib/", "", member)
    path = PurePosixPath(name)
    if name.endswith("/") or ".." in path.parts:
        return None
    if name == "tensorflow/__init__.py":
        return ROOT_MODULE
    if name == VERSION_HEADER:
        return name
    if path.parts[0].endswith(".dist-info") and path.name != "RECORD":
        return name
    if path.parts[0] != PACKAGE or path.parts[1] == "include":
        return None
    if ".so" in path.suffixes and path.name not in SELF_CONTAINED_LIBRARIES:
        return None
    return name


def _recorded_files(metadata_folders: List[Path]) -> Record:
    """Returns the hash and size of each file of those distributions, but for their metadata."""
    record = {}
    for folder in metadata_folders:
        with (folder / "RECORD").open(encoding="utf-8", newline="") as file:
            for name, *hash_and_size in csv.reader(file):
                if not name.startswith(folder.name + "/"):
                    record[name] = hash_and_size
    return record


def _write(path: Path, content: bytes) -> List[str]:
    """Writes a file, and returns its hash and size as a RECORD has them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        # It may be a hard link into a package cache, which writing to it would change.
        path.unlink()
    path.write_bytes(content)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
    return ["sha256=" + digest.decode(), str(len(content))]

"""Byte code for the modules that `import tensorflow` reads, and for few others.

The first install has the import itself write it, while a second process compiles ahead. It is kept
for the next install in a zip file and not as hard links, so that it has checksums and no edit in
an environment reaches it.
"""

import contextlib
import hashlib
import os
import struct
import tempfile
import zipfile
from pathlib import Path
from typing import Dict, Iterator, Tuple

from tfgpu_stack import packages

from . import sharing, startup_code
from .checksums import Checksums
from .programs import Programs

# Collecting garbage and shutting down would only take time.
_IMPORT = "import gc, os; gc.disable(); import tensorflow; os._exit(0)"
_IMPORT_SECONDS = 600
_IMPORT_VARIABLES = {
    # The machine that installs need not have the card that the stack is for.
    "TFGPU_SKIP_CHECKS": "1",
    "CUDA_VISIBLE_DEVICES": "",
    # Keras would write its settings into the home folder.
    "KERAS_HOME": os.devnull,
}
# Three quarters of what the import compiles. It comes to them in the opposite order.
_READ_WHOLE = ("keras", "tensorflow/python", "tensorflow_core/python")
# A header is a magic number, four bytes of flags from Python 3.7 on, and the source's stamp.
_LONGEST_HEADER = 16
_STAMP_BYTES = 8


def import_tensorflow(python: Path, programs: Programs) -> str:
    """Import TensorFlow in a process of its own. Return what a failure printed, or else ""."""
    # -I keeps the current folder, PYTHONPATH and PYTHONDONTWRITEBYTECODE out of it.
    command = [python, "-I", "-c", _IMPORT]
    result = programs.run(command, {**os.environ, **_IMPORT_VARIABLES}, timeout=_IMPORT_SECONDS)
    if result.status == 0:
        return ""
    return result.output.strip() or f"It ended with status {result.status}."


def compile_ahead(python: Path, site: Path, programs: Programs) -> None:
    """Compile the folders that an import reads nearly whole. What fails is left to the import."""
    folders = [site / name for name in _READ_WHOLE if (site / name).is_dir()]
    if not folders:
        return
    # With that variable, which Homebrew sets, each import would hash the source of each module.
    variables = {name: value for name, value in os.environ.items() if name != "SOURCE_DATE_EPOCH"}
    command = [python, "-I", "-S", "-m", "compileall", "-qq", *folders]
    programs.run(command, variables, timeout=_IMPORT_SECONDS)


class ByteCodeCache:
    """The stored byte code for one TensorFlow on one Python, and the environment it is wanted in.

    An entry is used only for the very source that it was compiled from, so environments with
    other packages beside TensorFlow can share the archive.
    """

    def __init__(self, folder: Path, prefix: Path, site: Path, checksums: Checksums) -> None:
        self._prefix = str(prefix)
        self._checksums = checksums
        installed = packages.in_folder(str(site))
        releases = [
            f"{name}-{package.version}"
            for name, package in installed.items()
            if name in ("tensorflow", "tensorflow-gpu")
        ]
        self._archive = folder / "-".join([*releases, f"{site.parent.name}.zip"])
        self._imported_marker = folder / f"imported-{_digest_of_code(installed)}"

    def restore(self) -> bool:
        """Write the stored byte code. Return whether the same packages have imported before."""
        try:
            self._unpack()
        except (OSError, EOFError, zipfile.BadZipFile):
            return False  # There is none yet, or it is damaged. The import writes it anew.
        return self._imported_marker.exists()

    def store(self) -> None:
        """Keep what a successful import has written. A failure costs only time, later."""
        folder = self._archive.parent
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=str(folder)) as scratch:
                self._pack(f"{scratch}/new.zip")
                os.replace(f"{scratch}/new.zip", self._archive)
            self._imported_marker.touch()

    def _pack(self, archive: str) -> None:
        """Write an entry for each module: its comment has the header's start and the checksum."""
        compiled = dict(self._compiled_modules())
        sources = {source: os.stat(source) for source in compiled.values()}
        checksums = self._checksums.of(sources)
        with zipfile.ZipFile(archive, "w") as stored:
            for path, source in compiled.items():
                content = Path(path).read_bytes()
                stamp_at = content.rfind(_stamp(sources[source]), 0, _LONGEST_HEADER)
                if stamp_at > 0:
                    entry = zipfile.ZipInfo(path[len(self._prefix) + 1 :])
                    entry.comment = content[:stamp_at] + checksums[source].encode()
                    stored.writestr(entry, content[stamp_at + _STAMP_BYTES :])

    def _unpack(self) -> None:
        with zipfile.ZipFile(self._archive) as stored:
            entries = {f"{self._prefix}/{entry.filename}": entry for entry in stored.infolist()}
            sources = {}
            for source in map(_source_of, entries):
                with contextlib.suppress(FileNotFoundError):
                    sources[source] = os.stat(source)
            checksums = self._checksums.of(sources)
            for path, entry in entries.items():
                source = _source_of(path)
                if source in sources and entry.comment.endswith(checksums[source].encode()):
                    start = entry.comment[: -len(checksums[source])]
                    _write_new(path, start + _stamp(sources[source]) + stored.read(entry))

    def _compiled_modules(self) -> Iterator[Tuple[str, str]]:
        """Yield each file of byte code that Python wrote here, with its source."""
        for folder, subfolders, names in os.walk(self._prefix):
            if "include" in subfolders:
                subfolders.remove("include")  # thousands of folders, with no module in them
            if not folder.endswith("/__pycache__"):
                continue
            for name in names:
                path = f"{folder}/{name}"
                came_with_package = os.stat(path).st_nlink > 1
                if came_with_package or ".opt-" in name:
                    continue
                if os.path.isfile(_source_of(path)):
                    yield path, _source_of(path)


def _digest_of_code(installed: Dict[str, packages.Package]) -> str:
    """Return a digest of all that an import can read. CUDA's packages may still be on their way."""
    digest = hashlib.sha256(repr(startup_code.files(has_runtime=True)).encode())
    for name, package in installed.items():
        if not name.startswith("nvidia-"):
            digest.update(f"{name} {package.version} {package.text('RECORD')}".encode())
    return digest.hexdigest()


def _source_of(path: str) -> str:
    """Return a/b.py for a/__pycache__/b.cpython-39.pyc."""
    folder, _, name = path.rpartition("/__pycache__/")
    return f"{folder}/{name.partition('.')[0]}.py"


def _stamp(source: os.stat_result) -> bytes:
    """Return the source's time and size, by which Python tells that byte code is current."""
    return struct.pack("<II", int(source.st_mtime) & 0xFFFFFFFF, source.st_size & 0xFFFFFFFF)


def _write_new(path: str, content: bytes) -> None:
    """Write a new file. One that is there may be a hard link into a cache, and is not written."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.mkdir(folder)
    elif os.path.lexists(path):
        os.unlink(path)
    sharing.create_file(path, content, 0o666)

"""Builds the rehearsal driver, and stand-ins for the CUDA libraries that need a real one."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfgpu_cli.errors import TfgpuError

REPLACED = ("cudart", "cublas", "cublasLt", "cudnn")

_SOURCES = Path(__file__).parent / "c"
# These hand back a new object through their first argument.
_CREATES = re.compile(r"Create|^cuGraph(Add\w+Node|Instantiate|Clone)")


@dataclass(frozen=True)
class Interface:
    """What a stand-in takes from the real library."""

    soname: str
    version: tuple[int, ...] = ()
    functions: tuple[str, ...] = ()


@dataclass(frozen=True)
class StandIns:
    """`libraries` has the driver first. `preload` hides the CUDA of the machine."""

    libraries: tuple[Path, ...]
    preload: Path


def interface(library: Path, version: tuple[int, ...]) -> Interface:
    """Return the name and the exported functions of a real library."""
    listing = _run("objdump", "--private-headers", "--dynamic-syms", library)
    soname = re.findall(r"SONAME +(\S+)", listing)[0]
    functions = re.findall(r"^\w+ [gw ]+D\S+ +\.text\s.* (_*cu\w+)$", listing, re.MULTILINE)
    return Interface(soname, version, tuple(sorted(set(functions))))


def driver_interface(runtime: Path, version: tuple[int, ...]) -> Interface:
    """Return the driver's functions, from its header and the runtime: no package holds it."""
    names = re.findall(rb"(?<=\0)(cu[A-Z][A-Za-z0-9]+)(?:_v\d)?(?=\0)", runtime.read_bytes())
    header = runtime.parents[1] / "include/cuda.h"
    if header.exists():
        names += re.findall(rb"CUDAAPI (cu[A-Za-z0-9]+)", header.read_bytes())
    return Interface("libcuda.so.1", version, tuple(sorted({name.decode() for name in names})))


def build(driver: Interface, replaced: Mapping[str, Interface], cache: Path) -> StandIns:
    """Compile the driver, NVML, a stand-in for each `replaced` library, and the one to preload."""
    built_driver = _stand_in("cuda", driver, cache)
    interfaces = {"nvidia-ml": Interface("libnvidia-ml.so.1"), **replaced}
    others = [_stand_in(name, real, cache, built_driver) for name, real in interfaces.items()]

    preload_source = "".join(_source(name) for name in ("hide_toolkit.c", "redirect.c"))
    runtime = replaced.get("cudart", driver)
    preload = _compile(preload_source, "preload.so", cache, f'-DRUNTIME="{runtime.soname}"')
    return StandIns((built_driver, *others), preload)


def _source(name: str) -> str:
    return (_SOURCES / name).read_text()


def _stand_in(name: str, real: Interface, cache: Path, *linked: Path) -> Path:
    """Compile c/NAME.c into a library with the real one's name, version and functions."""
    major, minor, patch, *_ = (*real.version, 0, 0, 0)
    # The header is pasted in, so that the cache sees a change to it.
    written = _source(f"{name}.c").replace('#include "rehearsal.h"', _source("rehearsal.h"))
    lines = [
        f"#define VERSION_MAJOR {major}",
        f"#define VERSION_MINOR {minor}",
        f"#define VERSION_PATCH {patch}",
        written,
        *_remaining_functions(written, real.functions),
    ]
    # TensorFlow exports functions of the same names. The real libraries ask for symbols by version.
    linking = f"-Wl,-Bsymbolic,--default-symver,-soname,{real.soname}"
    return _compile("\n".join(lines), real.soname, cache, linking, *linked)


def _remaining_functions(source: str, functions: Iterable[str]) -> Iterable[str]:
    """Yield C for the functions that `source` leaves out, and for every function's later names."""
    written = set(re.findall(r"^(?:int|size_t|void|const \w+) \*?(_*cu\w+)", source, re.MULTILINE))
    needed = {re.sub(r"_v[23]$", "", name) for name in functions}
    for name in sorted(needed | written):
        if name not in written:
            macro = "CREATES" if _CREATES.search(name) else "IDLE"
            yield f"{macro}({name})"
        for suffix in ("_v2", "_v3"):
            yield f'__typeof__({name}) {name}{suffix} __attribute__((alias("{name}")));'


def _compile(source: str, name: str, cache: Path, *options: str | Path) -> Path:
    """Return the compiled library. It is kept by content, since many stacks share a CUDA."""
    library = cache / hashlib.sha256(f"{source}{options}".encode()).hexdigest()[:16] / name
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            code = Path(scratch, "source.c")
            built = Path(scratch, name)
            code.write_text(source)
            _run("cc", "-shared", "-fPIC", "-pthread", "-o", built, code, *options, "-ldl")
            os.replace(built, library)
    return library


def _run(*command: str | Path) -> str:
    try:
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise TfgpuError(
            f"A rehearsal needs {command[0]}. Install a C compiler with its binutils."
        ) from None
    if run.returncode:
        raise TfgpuError(
            f"The rehearsal driver was not built, since {command[0]} failed:\n{run.stderr[-2000:]}"
        )
    return run.stdout

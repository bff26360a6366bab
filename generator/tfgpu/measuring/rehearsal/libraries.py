"""Builds the rehearsal driver, and the stand-ins for the CUDA libraries that start only on a real one."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfgpu.errors import TfgpuError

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
    """`libraries` has the driver first. `blind` is for LD_PRELOAD: hide_toolkit.c and redirect.c."""

    libraries: tuple[Path, ...]
    blind: Path


def interface(library: Path, version: tuple[int, ...]) -> Interface:
    listing = _run("objdump", "--private-headers", "--dynamic-syms", library)
    functions = re.findall(r"^\w+ [gw ]+D\S+ +\.text\s.* (_*cu\w+)$", listing, re.MULTILINE)
    return Interface(
        re.findall(r"SONAME +(\S+)", listing)[0], version, tuple(sorted(set(functions)))
    )


def driver_interface(runtime: Path, version: tuple[int, ...]) -> Interface:
    """No package holds the driver. Its header names its functions, and the runtime names those that it calls."""
    names = re.findall(rb"(?<=\0)(cu[A-Z][A-Za-z0-9]+)(?:_v\d)?(?=\0)", runtime.read_bytes())
    for header in runtime.parents[1].glob("include/cuda.h"):
        names += re.findall(rb"CUDAAPI (cu[A-Za-z0-9]+)", header.read_bytes())
    return Interface("libcuda.so.1", version, tuple(sorted({name.decode() for name in names})))


def build(driver: Interface, replaced: Mapping[str, Interface], cache: Path) -> StandIns:
    first = _stand_in("cuda", driver, cache)
    interfaces = {"nvidia-ml": Interface("libnvidia-ml.so.1"), **replaced}
    others = [_stand_in(name, each, cache, first) for name, each in interfaces.items()]
    preload = "".join((_SOURCES / name).read_text() for name in ("hide_toolkit.c", "redirect.c"))
    runtime = f'-DRUNTIME="{replaced.get("cudart", driver).soname}"'
    return StandIns((first, *others), _compile(preload, "preload.so", cache, runtime))


def _stand_in(name: str, real: Interface, cache: Path, *linked: Path) -> Path:
    version = zip(("MAJOR", "MINOR", "PATCH"), (*real.version, 0, 0, 0), strict=False)
    header = (_SOURCES / "rehearsal.h").read_text()
    written = (_SOURCES / f"{name}.c").read_text().replace('#include "rehearsal.h"', header)
    lines = [*(f"#define VERSION_{part} {number}" for part, number in version), written]
    # TensorFlow exports functions of the same names. The real libraries ask for symbols by version.
    linking = f"-Wl,-Bsymbolic,--default-symver,-soname,{real.soname}"
    return _compile(
        "\n".join([*lines, *_completion(written, real.functions)]),
        real.soname,
        cache,
        linking,
        *linked,
    )


def _completion(source: str, functions: Iterable[str]) -> Iterable[str]:
    """The functions that `source` leaves out, and every function's later names."""
    written = set(re.findall(r"^(?:int|size_t|void|const \w+) \*?(_*cu\w+)", source, re.MULTILINE))
    for name in sorted({re.sub(r"_v[23]$", "", name) for name in functions} | written):
        if name not in written:
            yield f"{'CREATES' if _CREATES.search(name) else 'IDLE'}({name})"
        yield from (
            f'__typeof__({name}) {name}{end} __attribute__((alias("{name}")));'
            for end in ("_v2", "_v3")
        )


def _compile(source: str, name: str, cache: Path, *options: str | Path) -> Path:
    """Kept by content, since most stacks share their CUDA with others."""
    library = cache / hashlib.sha256(f"{source}{options}".encode()).hexdigest()[:16] / name
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            code, built = Path(scratch, "source.c"), Path(scratch, name)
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

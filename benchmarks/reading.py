"""How long `tfgpu setup` takes to read a project's code: cold, again, and for ten times the files.

The files are real ones, taken in turn from SOURCE, which should be the site-packages of an
environment with TensorFlow. Each scan runs in a new process, and the cold one has an empty cache.
"""

import argparse
import itertools
import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

SCAN = """
import sys, time
from pathlib import Path
from tfgpu_cli.setup.code.scanning import scan
start = time.perf_counter()
files = scan(Path(sys.argv[1])).files
print(files, time.perf_counter() - start)
"""


def fill(project: Path, source: Path, count: int) -> int:
    """Copy `count` Python files, from the start again when they run out. Return their bytes."""
    originals = sorted(source.rglob("*.py"))
    if not originals:
        sys.exit(f"{source} has no Python files.")
    # An even sample, so that a small project has the same mix of files as a large one.
    if len(originals) > count:
        originals = [originals[index * len(originals) // count] for index in range(count)]
    size = 0
    for index, original in enumerate(itertools.islice(itertools.cycle(originals), count)):
        copy = project / f"part_{index // len(originals)}" / original.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
        size += copy.stat().st_size
    return size


def scan(project: Path, cache: Path) -> str:
    """Return the figures of one scan. The processor's time includes the start of Python."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    output = subprocess.check_output([sys.executable, "-c", SCAN, project], env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    files, seconds = output.split()
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{float(seconds):6.2f} s ({processor:.2f} s of processor, {int(files):,} files read)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=sysconfig.get_path("purelib"))
    parser.add_argument("--files", type=int, nargs="+", default=[5_000, 50_000])
    arguments = parser.parse_args()
    print(f"On {os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f}")
    for count in arguments.files:
        with tempfile.TemporaryDirectory(prefix="tfgpu-reading-") as scratch:
            project = Path(scratch, "project")
            size = fill(project, arguments.source, count)
            time.sleep(0.1)  # A file that has only just changed is not cached.
            print(f"{count:,} files, {size / 1e6:,.0f} MB")
            print(f"  cold   {scan(project, Path(scratch, 'cache'))}")
            print(f"  again  {scan(project, Path(scratch, 'cache'))}", flush=True)


if __name__ == "__main__":
    main()

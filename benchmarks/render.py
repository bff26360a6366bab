"""Times `tfgpu render` on the matrix, and on one with ten times its stacks.

It exits 1 if the second takes over twelve times as long.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tfgpu.files.assets import ROOT
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix as matrices

RUNS = 5
FACTOR = 10
LIMIT = 12


def multiply(folder: Path) -> None:
    """Add copies of every stack under made-up releases: 2.22.0 as 102.22.0, 202.22.0 and so on."""
    releases = {}
    stacks = {}
    for path in folder.glob("*.yaml"):
        sections = YAML(typ="base").load(path)
        releases.update(sections.get("tensorflow", {}))
        stacks.update(sections.get("stacks", {}))

    for copy in range(1, FACTOR):
        prefix = f"{copy}0"
        copied_stacks = {}
        for name, entry in stacks.items():
            stack = merged(entry)
            release = stack["tensorflow"]
            copied_stacks[prefix + name] = {**stack, "tensorflow": prefix + release}
            lock = (folder / f"locks/{name}.json").read_text()
            lock = lock.replace(f'=={release}"', f'=={prefix}{release}"', 1)
            (folder / f"locks/{prefix}{name}.json").write_text(lock)
        copied_releases = {prefix + version: facts for version, facts in releases.items()}
        part = {"format": 1, "tensorflow": copied_releases, "stacks": copied_stacks}
        (folder / f"copy{copy}.yaml").write_text(json.dumps(part, indent=1))


def merged(entry: dict[str, Any]) -> dict[str, Any]:
    """Return an entry with what `<<` brings, which the loader that keeps scalars as text leaves."""
    if "<<" not in entry:
        return entry
    own = {key: value for key, value in entry.items() if key != "<<"}
    return merged(entry["<<"]) | own


def seconds(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "-m", "tfgpu", "render", "--matrix", str(folder), "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [ROOT / "matrix", shutil.copytree(ROOT / "matrix", Path(scratch, "matrix"))]
        multiply(folders[1])
        rounds = [[seconds(folder) for folder in folders] for _ in range(RUNS)]
        small, large = (statistics.median(times) for times in zip(*rounds, strict=True))
        for folder, median in zip(folders, (small, large), strict=True):
            count = len(matrices.load(folder, Problems()).stacks)
            print(f"{count:4} stacks: {median:.2f} s (median of {RUNS})")
    print(f"{large / small:.1f} times as long; the limit is {LIMIT}")
    return int(large / small > LIMIT)


if __name__ == "__main__":
    sys.exit(main())

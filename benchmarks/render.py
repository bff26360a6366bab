"""Times `tfgpu render` on the matrix, and on one with ten times its stacks. Exits 1 above twelve times as long."""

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

RUNS, FACTOR, LIMIT = 5, 10, 12


def multiply(folder: Path) -> None:
    """Adds copies of every stack under made-up release numbers: 2.22.0 again as 102.22.0, 202.22.0 and so on."""
    files = [YAML(typ="base").load(path) for path in folder.glob("*.yaml")]
    releases = {
        version: facts for file in files for version, facts in file.get("tensorflow", {}).items()
    }
    stacks = {
        name: merged(stack) for file in files for name, stack in file.get("stacks", {}).items()
    }
    for copy in range(1, FACTOR):
        part: dict[str, Any] = {
            "format": 1,
            "tensorflow": {f"{copy}0{v}": f for v, f in releases.items()},
            "stacks": {},
        }
        for name, stack in stacks.items():
            old = stack["tensorflow"]
            part["stacks"][f"{copy}0{name}"] = {**stack, "tensorflow": f"{copy}0{old}"}
            lock = (
                (folder / f"locks/{name}.json")
                .read_text()
                .replace(f'=={old}"', f'=={copy}0{old}"', 1)
            )
            (folder / f"locks/{copy}0{name}.json").write_text(lock)
        (folder / f"copy{copy}.yaml").write_text(json.dumps(part, indent=1))


def merged(entry: dict[str, Any]) -> dict[str, Any]:
    """The base loader keeps every scalar as text, and leaves merge keys to its caller."""
    return {
        **(merged(entry["<<"]) if "<<" in entry else {}),
        **{k: v for k, v in entry.items() if k != "<<"},
    }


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
            print(
                f"{len(matrices.load(folder, Problems()).stacks):4} stacks: {median:.2f} s (median of {RUNS})"
            )
    print(f"{large / small:.1f} times as long; the limit is {LIMIT}")
    return int(large / small > LIMIT)


if __name__ == "__main__":
    sys.exit(main())

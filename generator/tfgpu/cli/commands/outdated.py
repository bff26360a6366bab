"""`tfgpu outdated`"""

import dataclasses
import json
from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import (
    json_option,
    matrix_folder,
    matrix_option,
    tell,
)
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.outdated import newer_releases
from tfgpu.model import matrix as matrices
from tfgpu.model import releases as patches


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    json_option(parser)


def outdated(arguments: Namespace) -> int:
    """List newer TensorFlow releases, and what each would do for each card. Downloads their wheels."""
    folder, problems = matrix_folder(arguments), Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    recorded = patches.load(folder, problems)
    problems.raise_any()
    releases = newer_releases(matrix, locks, tell, recorded)
    if arguments.json:
        print(
            json.dumps(
                {"releases": [dataclasses.asdict(release) for release in releases]}, indent=2
            )
        )
        return 0
    for release in releases:
        print(
            f"TensorFlow {release.tensorflow}, on Python {release.python}, if locked like {', '.join(release.like)}:"
        )
        for card, effect in release.cards.items():
            now = effect.now or "nothing"
            change = f"keeps {now}" if effect.now == effect.then else f"{now} -> {effect.then}"
            print(f"  {card:>5}  {change}" + (f" ({effect.why})" if effect.why else ""))
    print(
        "docs/maintaining.md says how to add one."
        if releases
        else "The matrix has every newest release."
    )
    return 0

"""`tfgpu outdated`"""

import dataclasses
import json
from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import json_option, matrix_folder, matrix_option, tell
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.outdated import Effect, Newer, newer_releases
from tfgpu.model import matrix as matrices
from tfgpu.model import releases as patches


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    json_option(parser)


def outdated(arguments: Namespace) -> int:
    """List newer TensorFlow releases, and what each would do for each card. Downloads wheels."""
    folder = matrix_folder(arguments)
    problems = Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    recorded = patches.load(folder, problems)
    problems.raise_any()

    releases = newer_releases(matrix, locks, tell, recorded)
    if arguments.json:
        answer = {"releases": [dataclasses.asdict(release) for release in releases]}
        print(json.dumps(answer, indent=2))
    elif releases:
        for release in releases:
            _print_release(release)
        print("docs/maintainers/matrix.md says how to add one.")
    else:
        print("The matrix has every newest release.")
    return 0


def _print_release(release: Newer) -> None:
    print(
        f"TensorFlow {release.tensorflow}, on Python {release.python}, "
        f"if locked like {', '.join(release.like)}:"
    )
    for card, effect in release.cards.items():
        print(f"  {card:>5}  {_in_words(effect)}")


def _in_words(effect: Effect) -> str:
    now = effect.now or "nothing"
    text = f"keeps {now}" if effect.now == effect.then else f"{now} -> {effect.then}"
    if effect.why:
        text += f" ({effect.why})"
    return text

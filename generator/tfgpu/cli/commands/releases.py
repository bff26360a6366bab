"""`tfgpu releases`"""

from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import matrix_option, named_stacks, tell, writable_matrix
from tfgpu.errors import ClientError
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.releases import Series
from tfgpu.model import matrix as matrices
from tfgpu.model import releases as patches


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument("series", nargs="*", metavar="SERIES", help="such as 2.8 (default: all)")


def releases(arguments: Namespace) -> int:
    """Record every patch release of each series. Downloads one wheel of each patch that is new."""
    folder = writable_matrix(arguments)
    problems = Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    recorded = dict(patches.load(folder, problems))
    problems.raise_any()

    named = named_stacks(arguments.series, matrix)
    wanted = {matrix.stacks[name].tensorflow.series for name in named}
    failures = []
    for series_name, stack_name in patches.serving_stacks(matrix).items():
        if series_name not in wanted:
            continue
        series = Series(matrix, matrix.stacks[stack_name], locks[stack_name], tell)
        try:
            for number, patch in series.patches(recorded):
                if recorded.get(number) == patch:
                    continue
                # Saved after every release, so that an interrupted run goes on where it stopped.
                recorded[number] = patch
                patches.save(folder, recorded)
                line = f"{number}: recorded"
                if patch.kernels:
                    line += f"; it differs from {stack_name}"
                print(line, flush=True)
        except ClientError as error:
            failures.append(f"{series_name} was not finished. {error}")
    if failures:
        raise ClientError("\n".join(failures))
    return 0

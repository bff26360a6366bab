"""`tfgpu names`"""

from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import matrix_option, named_stacks, tell, writable_matrix
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.names import series as measuring
from tfgpu.model import matrix as matrices
from tfgpu.model import names as table
from tfgpu.model import releases


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument("series", nargs="*", metavar="SERIES", help="such as 2.8 (default: all)")


def names(arguments: Namespace) -> int:
    """Record which names each series and its Keras have. Downloads a wheel of each, once."""
    folder = writable_matrix(arguments)
    problems = Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    patches = releases.load(folder, problems)
    problems.raise_any()

    named = named_stacks(arguments.series, matrix)
    wanted = {matrix.stacks[name].tensorflow.series for name in named}
    serving = releases.serving_stacks(matrix)
    recorded = table.load(folder).measurements()
    recorded = {series: recorded[series] for series in recorded if series in serving}
    try:
        for series, name in serving.items():
            if series in wanted:
                recorded[series] = measuring.measure(matrix, name, locks[name], patches, tell)
                count = sum(map(len, recorded[series].modules.values()))
                print(f"{series}: {count:,} names", flush=True)
    finally:
        table.save(folder, recorded)
    return 0

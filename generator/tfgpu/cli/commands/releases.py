"""`tfgpu releases`"""

from argparse import ArgumentParser, Namespace

from tfgpu.cli.arguments import matrix_option, named_stacks, tell, writable_matrix
from tfgpu.errors import ClientError
from tfgpu.files import tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.releases import Series
from tfgpu.model import matrix as matrices
from tfgpu.model import releases as model
from tfgpu.model.lockfile import as_json


def options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument("series", nargs="*", metavar="SERIES", help="such as 2.8 (default: all)")


def releases(arguments: Namespace) -> int:
    """Record every patch release of each series. Downloads one wheel of each patch that is new."""
    folder, problems = writable_matrix(arguments), Problems()
    matrix = matrices.load(folder, problems)
    locks, known = matrices.load_locks(folder, matrix, problems), dict(model.load(folder, problems))
    problems.raise_any()
    wanted = {
        matrix.stacks[name].tensorflow.series for name in named_stacks(arguments.series, matrix)
    }
    failures = []
    for series, name in model.serving_stacks(matrix).items():
        if series not in wanted:
            continue
        try:
            for number, patch in Series(matrix, matrix.stacks[name], locks[name], tell).patches(
                known
            ):
                if known.get(number) != patch:
                    known = dict(
                        sorted({**known, number: patch}.items(), key=lambda item: item[0].order)
                    )
                    tap.apply(
                        folder,
                        tap.Changes({model.FILE: as_json(model.Patches(known)).encode()}, ()),
                    )
                    print(
                        f"{number}: recorded" + f"; it differs from {name}" * bool(patch.kernels),
                        flush=True,
                    )
        except ClientError as error:
            failures.append(f"{series} was not finished. {error}")
    if failures:
        raise ClientError("\n".join(failures))
    return 0

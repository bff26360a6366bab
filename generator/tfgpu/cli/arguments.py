"""The options that several commands share, and what they name."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu.errors import InputError
from tfgpu.files import assets, document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.judging.request import (
    Request,
    parse_capabilities,
    parse_formula,
    parse_release,
    parse_version,
    parse_virtual,
    searchable,
)
from tfgpu.judging.sentences import say
from tfgpu.judging.verdicts import Table
from tfgpu.model import matrix as matrices
from tfgpu.model.facts import Name
from tfgpu.model.stack import Family, System
from tfgpu.writing import releases, rendering


def matrix_option(parser: ArgumentParser) -> None:
    text = "the matrix (default: ./matrix, or else the tap's, or else tfgpu's own)"
    parser.add_argument("--matrix", type=Path, metavar="DIR", help=text)


def json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def out_options(parser: ArgumentParser) -> None:
    matrix_option(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the tap's folder (default: the one that holds the matrix)",
    )


def request_options(parser: ArgumentParser) -> None:
    """What `read_request` reads."""
    cards = parser.add_mutually_exclusive_group(required=True)
    cards.add_argument(
        "--cc", metavar="LIST", nargs="+", help="compute capabilities, such as 8.6 or 3.0,6.1"
    )
    cards.add_argument(
        "--without-cuda", action="store_true", help="libtensorflow for the CPU alone"
    )
    parser.add_argument(
        "--driver", metavar="V", help="the NVIDIA driver, such as 535.183.01 (default: any)"
    )
    parser.add_argument(
        "--virtual", metavar="KIND", help="the kind of machine: none (the default), wsl2 or vgpu"
    )
    parser.add_argument(
        "--os", type=str.lower, choices=[each.value for each in System], default="linux"
    )
    parser.add_argument("--source", action="store_true", help="as with --build-from-source")
    parser.add_argument(
        "--formula", metavar="NAME", default=Family.PYTHON.value, help="(default: %(default)s)"
    )
    for name, what in (("tensorflow", "TensorFlow"), ("cuda", "CUDA"), ("cudnn", "cuDNN")):
        parser.add_argument(f"--{name}", metavar="V", help=f"this {what} release and no other")
    parser.add_argument("--no-avx", action="store_true", help="the CPU has no AVX")


def tell(progress: str) -> None:
    print(progress, file=sys.stderr)


def matrix_folder(arguments: Namespace) -> Path:
    """A tap's own matrix goes before the packaged one, which would overwrite it."""
    places = [Path("matrix"), (getattr(arguments, "out", None) or Path()) / "matrix"]
    return Path(
        arguments.matrix or next((path for path in places if path.is_dir()), assets.ROOT / "matrix")
    )


def writable_matrix(arguments: Namespace) -> Path:
    folder = matrix_folder(arguments)
    if assets.IS_PACKAGED and folder == assets.ROOT / "matrix":
        raise InputError(
            "There is no matrix here. Write a tap with `tfgpu render --out DIR`, and work in that folder."
        )
    return folder


def changes(arguments: Namespace) -> tuple[Path, tap.Changes]:
    folder = arguments.out or writable_matrix(arguments).resolve().parent
    if not arguments.out and matrix_folder(arguments).resolve().name != "matrix":
        raise InputError(
            f"{matrix_folder(arguments)} is not a tap's matrix/ folder. Say where the tap goes, with --out."
        )
    return folder, tap.changes(folder, rendering.render(matrix_folder(arguments), folder))


def load_table(arguments: Namespace) -> Table:
    problems = Problems()
    matrix, table = verdicts.load(matrix_folder(arguments), problems)
    problems.raise_any()
    searchable(table).releases = releases.reader(matrix_folder(arguments), matrix, table)
    return table


def read_request(arguments: Namespace, table: Table) -> Request:
    formula, release = parse_formula(arguments.formula)
    if arguments.without_cuda and formula != Family.LIBRARY:
        raise InputError(say("needs_cuda"))
    if arguments.without_cuda and (arguments.cuda or arguments.cudnn):
        raise InputError(say("contradiction"))
    given = {
        "avx": arguments.no_avx,
        "driver": arguments.driver,
        "virtual": getattr(arguments, "virtual", None),
    }
    return Request(
        capabilities=()
        if arguments.without_cuda
        else parse_capabilities(" ".join(arguments.cc), table),
        formula=formula,
        release=parse_release(arguments.tensorflow) or release,
        os=arguments.os,
        driver=parse_version(arguments.driver, "driver") if arguments.os == "linux" else None,
        cuda=parse_version(arguments.cuda, "CUDA"),
        cudnn=parse_version(arguments.cudnn, "cuDNN"),
        source=arguments.source,
        avx=not arguments.no_avx,
        virtual=parse_virtual(getattr(arguments, "virtual", None)) if arguments.cc else None,
        stated=tuple(
            key for key, value in given.items() if value and (arguments.cc or key == "avx")
        ),
    )


def named_stacks(words: list[str], matrix: matrices.Matrix) -> list[Name]:
    """A word names a stack, or every stack of a release."""
    names: list[Name] = []
    for word in words:
        found = [
            n
            for n, s in matrix.stacks.items()
            if word in (n, str(s.tensorflow), s.tensorflow.series)
        ]
        if not found:
            raise InputError(
                f"The matrix has no stack {word!r}; {document.suggestion(word, matrix.stacks)}"
            )
        names += found
    return list(dict.fromkeys(names or matrix.stacks))

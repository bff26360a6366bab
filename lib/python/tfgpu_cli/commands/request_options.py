"""The command-line options that choose a stack, which several commands share."""

import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Mapping, Optional, Tuple

from tfgpu_cli.choice.options import Options
from tfgpu_cli.choice.spelling import squeeze
from tfgpu_cli.errors import UsageError


def declare(parser: ArgumentParser, formula: bool = False, packages_only: bool = False) -> None:
    """Adds the options to a parser.

    `formula` adds the argument FORMULA. `packages_only` is for a command that serves only Python
    packages: its help leaves out the options that would lead to a refusal.
    """

    def homebrew_only(description: str) -> str:
        if packages_only:
            return SUPPRESS
        return description

    if formula:
        parser.add_argument("name", nargs="?", metavar="FORMULA", help=_formula_help(packages_only))
    parser.add_argument(
        "--with-cc",
        action="append",
        metavar="LIST",
        help="compute capabilities or card names, or auto",
    )
    parser.add_argument(
        "--cc",
        action="append",
        nargs="+",
        metavar="CARD",
        help="the same, as in --cc 8.6 or --cc RTX 4090",
    )
    parser.add_argument(
        "--tensorflow",
        metavar="SPEC",
        help="a series, a release or a range: 2.8, 2.8.0 or '>=2.4,<2.11'",
    )
    parser.add_argument(
        "--with-cuda", "--cuda", dest="cuda", metavar="V", help="this CUDA release and no other"
    )
    parser.add_argument(
        "--with-cudnn", "--cudnn", dest="cudnn", metavar="V", help="this cuDNN release and no other"
    )
    parser.add_argument(
        "--forward-compatible",
        action="store_const",
        const="1",
        help="if nothing else fits, take a stack that NVIDIA does not support on the card",
    )
    parser.add_argument(
        "--formula", metavar="NAME", help=homebrew_only("libtensorflow, for the C library")
    )
    parser.add_argument(
        "--without-cuda", action="store_true", help=homebrew_only("libtensorflow for the CPU alone")
    )
    parser.add_argument(
        "-s",
        "--build-from-source",
        "--source",
        dest="source",
        action="store_true",
        help=homebrew_only("compile, which takes hours"),
    )

    elsewhere = parser.add_argument_group("for another machine")
    elsewhere.add_argument(
        "--from",
        dest="file",
        metavar="FILE",
        help="read its cards and driver from saved output, as detect does",
    )
    elsewhere.add_argument(
        "--driver", metavar="V", help="its NVIDIA driver, such as 535.183.01, or auto"
    )
    elsewhere.add_argument("--virtual", metavar="KIND", help="its kind: none, wsl2, vgpu or auto")
    elsewhere.add_argument("--os", type=str.lower, choices=("linux", "macos"), help="its system")
    elsewhere.add_argument("--no-avx", action="store_true", help="its CPU has no AVX")


def read(arguments: Namespace, variables: Mapping[str, str] = os.environ) -> Options:
    """Returns the parsed options. HOMEBREW_TFGPU_ `variables` fill in what was left out.

    An option with no value, as `brew bundle dump` writes it, counts as left out.
    """
    if arguments.file == "":
        raise UsageError("--from needs a file, or - for standard input.")

    if arguments.without_cuda:
        variables = {}
    machine_variables = variables
    if arguments.file:
        # The file describes the machine.
        machine_variables = {}

    name, cards = _name_and_cards(arguments)
    return Options(
        name=name or Options().name,
        cc=squeeze(cards) or squeeze(machine_variables.get("HOMEBREW_TFGPU_CC")),
        tensorflow=squeeze(arguments.tensorflow),
        cuda=squeeze(arguments.cuda) or squeeze(variables.get("HOMEBREW_TFGPU_CUDA")),
        cudnn=squeeze(arguments.cudnn) or squeeze(variables.get("HOMEBREW_TFGPU_CUDNN")),
        driver=squeeze(arguments.driver) or squeeze(machine_variables.get("HOMEBREW_TFGPU_DRIVER")),
        virtual=(
            squeeze(arguments.virtual) or squeeze(machine_variables.get("HOMEBREW_TFGPU_VIRTUAL"))
        ),
        forward_compatible=(
            arguments.forward_compatible
            or squeeze(variables.get("HOMEBREW_TFGPU_FORWARD_COMPATIBLE"))
        ),
        without_cuda=arguments.without_cuda,
        source=arguments.source,
        no_avx=arguments.no_avx,
        os=arguments.os,
        saved_output=arguments.file,
        plans_elsewhere=bool(arguments.cc),
    )


def _formula_help(packages_only: bool) -> str:
    if packages_only:
        return "tensorflow-gpu (the default), or a series of it such as tensorflow-gpu@2.14"
    return (
        "tensorflow-gpu (the default) or libtensorflow, their @X.Y, "
        "or a requirement: tensorflow==2.8.0"
    )


def _name_and_cards(arguments: Namespace) -> Tuple[Optional[str], str]:
    """Returns the formula's name, and all the lists of cards as one text."""
    name = getattr(arguments, "name", None) or arguments.formula
    card_lists = list(arguments.with_cc or [])
    for words in arguments.cc or []:
        # --cc takes every word up to the next option, and so a formula's name too.
        if len(words) > 1 and "tensorflow" in words[-1]:
            *words, name = words
        card_lists.append(" ".join(words))
    return name, "; ".join(cards for cards in card_lists if cards.strip())

"""The options that make a request: a formula's own, and the shorter names that `explain` has."""

import os
from argparse import ArgumentParser, Namespace
from typing import NamedTuple, Optional

from tfgpu_cli.choice.spelling import FAMILIES, squeeze
from tfgpu_cli.errors import UsageError
from tfgpu_cli.machine.cards import VIRTUAL_PROFILE


def declare(parser: ArgumentParser, formula: bool = False) -> None:
    add = parser.add_argument
    if formula:
        names = "tensorflow-gpu (the default) or libtensorflow, their @X.Y, or a requirement: tensorflow==2.8.0"
        add("name", nargs="?", metavar="FORMULA", help=names)
    add(
        "--with-cc",
        action="append",
        metavar="LIST",
        help="compute capabilities or card names, or auto",
    )
    add(
        "--cc",
        action="append",
        nargs="+",
        metavar="CARD",
        help="the same, as in --cc 8.6 or --cc RTX 4090",
    )
    add(
        "--tensorflow",
        metavar="SPEC",
        help="a series, a release or a range: 2.8, 2.8.0 or '>=2.4,<2.11'",
    )
    add("--with-cuda", "--cuda", dest="cuda", metavar="V", help="this CUDA release and no other")
    add(
        "--with-cudnn", "--cudnn", dest="cudnn", metavar="V", help="this cuDNN release and no other"
    )
    add("--formula", metavar="NAME", help="libtensorflow, for the C library")
    add("--without-cuda", action="store_true", help="libtensorflow for the CPU alone")
    add(
        "-s",
        "--build-from-source",
        "--source",
        dest="source",
        action="store_true",
        help="compile, which takes hours",
    )
    add = parser.add_argument_group("for another machine").add_argument
    add(
        "--from",
        dest="file",
        metavar="FILE",
        help="read its cards and driver from saved output, as detect does",
    )
    add("--driver", metavar="V", help="its NVIDIA driver, such as 535.183.01, or auto")
    add("--virtual", metavar="KIND", help="its kind: none, wsl2, vgpu or auto")
    add("--os", type=str.lower, choices=("linux", "macos"), help="its system")
    add("--no-avx", action="store_true", help="its CPU has no AVX")


class Options(NamedTuple):
    """As they were typed. One with no value, as `brew bundle dump` writes it, was not given."""

    name: str
    cc: str
    cuda: str
    cudnn: str
    driver: str
    virtual: str

    @classmethod
    def read(cls, arguments: Namespace) -> "Options":
        """The HOMEBREW_TFGPU_ variables stand in for what the command line leaves out."""
        if arguments.file == "":
            raise UsageError("--from needs a file, or - for standard input.")
        name, lists = (
            getattr(arguments, "name", None) or arguments.formula,
            list(arguments.with_cc or []),
        )
        for words in arguments.cc or []:
            # --cc takes every word up to the next option, and so a formula's name too.
            if len(words) > 1 and "tensorflow" in words[-1]:
                *words, name = words
            lists.append(" ".join(words))

        def value(key: str, typed: Optional[str]) -> str:
            ignored = arguments.without_cuda or (arguments.file and key not in ("cuda", "cudnn"))
            return squeeze(typed) or (
                "" if ignored else squeeze(os.environ.get(f"HOMEBREW_TFGPU_{key.upper()}"))
            )

        cc = value("cc", "; ".join(filter(squeeze, lists)))
        cuda, cudnn, driver, virtual = (
            value(key, getattr(arguments, key)) for key in cls._fields[2:]
        )
        return cls(
            name or FAMILIES[0],
            cc,
            cuda,
            cudnn,
            driver,
            virtual or "vgpu" * bool(VIRTUAL_PROFILE.search(cc)),
        )

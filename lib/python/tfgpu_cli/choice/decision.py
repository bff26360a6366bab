"""Turns the options, the installed keg's request and the machine into one request, and so into a plan."""

from argparse import Namespace
from typing import Any, Dict, List, Optional, Tuple

from tfgpu_cli import console
from tfgpu_cli.choice import spelling
from tfgpu_cli.choice.options import Options
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Choice
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.keg import kegs
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.versions import numbers


class Refusal(TfgpuError):
    """No stack fits. `answer` has the keys error, reasons, codes and nearest."""

    def __init__(self, answer: Dict[str, Any]) -> None:
        nearest = console.section("The nearest that works", answer["nearest"])
        super().__init__(
            "\n".join([answer["error"], *(f"  {reason}" for reason in answer["reasons"]), *nearest])
        )
        self.answer = answer

    def to_json(self) -> Dict[str, Any]:
        return self.answer


class Decision:
    """`origin` says in words where the capabilities came from. `choose` sets `choice`, `plan` and `answer`."""

    choice: Choice
    plan: Plan
    answer: Dict[str, Any]

    def __init__(
        self, arguments: Namespace, machine: Optional[Machine] = None, table: Optional[Table] = None
    ) -> None:
        self.table = table or Table.default()
        self._arguments, self._options = arguments, Options.read(arguments)
        formula, release = spelling.formula(self.table, self._options.name)
        self.machine, self.origin = machine or Machine(), "as you asked"
        # Where nothing can run, as on a laptop with Apple silicon, --cc and --from plan for a Linux machine.
        other_os = arguments.os not in (None, self.machine.os) or (
            (arguments.cc or arguments.os or arguments.file) and self.machine.reasons()
        )
        if other_os or arguments.file:
            self.machine = Machine.described_in(arguments.file, arguments.os or "linux")
        stated = ("avx",) * arguments.no_avx + ("os",) * bool(other_os)
        self.warnings: List[str] = []
        self._reminders: List[str] = []
        reasons = self.machine.reasons(cuda=not arguments.without_cuda)
        if reasons:
            raise self._refusal(reasons, "machine")
        release = spelling.release(self.table, arguments.tensorflow) or release
        try:
            self.request = self._complete(
                Request((), formula, release, self.machine.os, stated=stated)
            )
        except spelling.Undecided as error:
            raise self._refusal(str(error).splitlines(), "undecided") from None

    def choose(self, request: Optional[Request] = None) -> "Decision":
        """Prints the warnings, and raises a Refusal if there is no plan."""
        self.request = request or self.request
        self.choice = Choice(self.table, self.request)
        self.answer = answer = self.choice.answer()
        for warning in self.warnings + (self._reminders if self.choice.plan else []):
            console.warn(warning)
        if not self.choice.plan:
            codes = answer["codes"] + ["remembered"] * len(self._reminders)
            raise Refusal(
                {**answer, "reasons": answer["reasons"] + self._reminders, "codes": codes}
            )
        self.plan = plan = self.choice.plan
        if self._arguments.file and plan.oldest_driver and not self.request.driver:
            answer["warnings"].append(self.table.say("assumed_driver", oldest=plan.oldest_driver))
        return self

    def _refusal(self, reasons: List[str], code: str) -> Refusal:
        return Refusal(
            {
                "error": self.table.say("refusal"),
                "reasons": reasons,
                "codes": [code] * len(reasons),
                "nearest": [],
            }
        )

    def _complete(self, request: Request) -> Request:
        """An option that chooses a stack starts afresh, keeping only the cards and the machine that they are in."""
        options, arguments, table = self._options, self._arguments, self.table
        pinned = options.cc or options.cuda or options.cudnn
        if arguments.without_cuda and (pinned or request.formula != "libtensorflow"):
            raise InputError(
                table.say("contradiction" if request.formula == "libtensorflow" else "needs_cuda")
            )
        kept = self._stored(request.name)
        if (
            kept
            and not pinned
            and not arguments.without_cuda
            and (kept.source or not arguments.source)
        ):
            request = request._replace(cuda=kept.cuda, cudnn=kept.cudnn, source=kept.source)
        else:
            cuda = spelling.version(table, options.cuda, "CUDA")
            cudnn = spelling.version(table, options.cudnn, "cuDNN")
            request = request._replace(cuda=cuda, cudnn=cudnn, source=arguments.source)
        auto = options.cc.lower() == "auto"
        if arguments.without_cuda:
            cards: Tuple[str, ...] = ()
        elif options.cc and not auto:
            cards = tuple(
                spelling.named_cards(table, options.cc, lambda: self.machine.detection.driver)
            )
        elif kept and not auto and (kept.capabilities or not pinned):
            cards, self.origin = kept.capabilities, "as in the installed keg"
        else:
            cards = self._detected(request.formula)
        avx = not arguments.no_avx and self.machine.avx
        request = request._replace(capabilities=cards, avx=avx)
        return self._with_driver(request, None if auto else kept) if cards else request

    def _stored(self, name: str) -> Optional[Request]:
        """Naming the cards is how a user gets past a damaged plan file."""
        keg = None if self._arguments.file else kegs.current(name)
        try:
            return Request.from_json(keg.plan["request"]) if keg else None
        except TfgpuError:
            if self._options.cc or self._arguments.without_cuda:
                return None
            raise

    def _detected(self, formula: str) -> Tuple[str, ...]:
        here, place = (
            self.machine.detection,
            "in that text" if self._arguments.file else "on this machine",
        )
        if here.arm:
            raise spelling.Undecided(here.arm)
        if {len(gpu.capabilities) for gpu in here.gpus} != {1}:
            doubt = f"A card {place} could not be identified for sure."
            lines = [doubt if here.gpus else f"No NVIDIA card was found {place}."]
            lines += [
                *here.notes,
                'Name the card that it is for, as in --with-cc=8.6 or --with-cc="GTX 1080 Ti".',
            ]
            lines += (
                ["For the CPU alone, add --without-cuda."] if formula == "libtensorflow" else []
            )
            raise spelling.Undecided("\n".join(lines))
        self.origin = f"found {place}: {self._names()}"
        return tuple(here.capabilities)

    def _names(self) -> str:
        return ", ".join(dict.fromkeys(gpu.name for gpu in self.machine.detection.gpus))

    def _with_driver(self, request: Request, kept: Optional[Request]) -> Request:
        """The driver and the kind of machine: as the user states them, else as the keg has them, else as found."""
        table, here = self.table, self.machine.detection
        stated: Dict[str, Any] = {}
        for key, typed in (("driver", self._options.driver), ("virtual", self._options.virtual)):
            if typed and typed.lower() != "auto":
                stated[key] = (
                    spelling.version(table, typed, key)
                    if key == "driver"
                    else spelling.virtual(table, typed)
                )
            elif kept and not typed and key in kept.stated:
                stated[key] = getattr(kept, key)
                self._reminders.append(
                    table.say("remembered", variable=key.upper(), value=stated[key] or "none")
                )
        known = [card for card in request.capabilities if here.capabilities and card in table.cards]
        absent = [card for card in known if card not in here.capabilities]
        if "driver" not in stated:
            words = {
                "absent": " or ".join(absent),
                "names": self._names(),
                "cards": ", ".join(here.capabilities),
            }
            self.warnings += [table.say("absent", **words)] if absent else []
            self.warnings += here.faults.values()
        if request.os == "macos":
            return request
        # A driver that has dropped a card which is not here says nothing about the machine that the plan is for.
        dropped = any(
            numbers(here.driver or "0")[0] > last for last in table.last_drivers(absent).values()
        )
        values: Dict[str, Any] = {
            "driver": None if dropped else here.driver,
            "virtual": here.virtual,
            **stated,
        }
        keys = [key for key in values if key in stated or (self._arguments.file and values[key])]
        return request._replace(stated=(*request.stated, *keys), **values)

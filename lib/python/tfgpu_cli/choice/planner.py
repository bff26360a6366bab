"""Turns the user's options and a machine into a request, and a request into a plan."""

from typing import Any, Dict, Iterable, List, Optional, Tuple

from tfgpu_cli import console
from tfgpu_cli.choice import spelling
from tfgpu_cli.choice.options import Options
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.refusal import Refusal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search, held_to_major
from tfgpu_cli.choice.table import Sentence, Table
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.keg import kegs
from tfgpu_cli.machine import instances
from tfgpu_cli.machine.cards import VIRTUAL_PROFILE
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.inventory import GpuInventory
from tfgpu_cli.machine.machine import Machine


class Planner:
    """Makes `request` from the options and the machine. `plan` then finds its stack.

    With `use_keg`, the request of the installed keg fills in what the options leave out, as it
    does for `brew reinstall`. Without it, no keg is read. With `Machine.unknown()`, nothing on
    this machine is looked at.

    Raises InputError for an option that cannot be read, and Refusal if the cards are not known or
    nothing can run on the machine.
    """

    def __init__(
        self, table: Table, options: Options, machine: Machine, use_keg: bool = False
    ) -> None:
        self.table = table
        # Says in words where the capabilities came from.
        self.origin = "as you asked"
        self._options = options
        self._machine = machine
        self._use_keg = use_keg and not options.saved_output
        self._warnings: List[str] = []
        # What the installed keg adds to the request, which the user cannot see in their command.
        self._reminders: List[Sentence] = []

        formula, release = spelling.formula(table, options.name)
        stated = []
        if options.no_avx:
            stated.append("avx")
        is_other_system = self._is_for_another_system()
        if is_other_system:
            stated.append("os")
        if is_other_system or options.saved_output:
            self._machine = Machine.described_in(options.saved_output, options.os or "linux")

        obstacles = self._machine.reasons(cuda=not options.without_cuda)
        if obstacles:
            raise self._refusal(obstacles, "machine")

        request = Request(
            capabilities=(),
            formula=formula,
            release=spelling.release(table, options.tensorflow) or release,
            os=self._machine.os,
            avx=not options.no_avx and self._machine.avx,
            stated=tuple(stated),
        )
        try:
            self.request = self._complete(request)
        except spelling.Undecided as error:
            raise self._refusal(str(error).splitlines(), "undecided") from None

    def plan(self, request: Optional[Request] = None) -> Plan:
        """Returns the plan for `self.request`, or for a changed copy of it, or raises Refusal.

        Prints the warnings about the machine.
        """
        search = Search(self.table, request or self.request)
        for warning in self._warnings:
            console.warn(warning)
        if search.plan is None:
            refusal = search.refusal()
            raise Refusal(refusal.heading, refusal.reasons + self._reminders, refusal.nearest)
        for reminder in self._reminders:
            console.warn(reminder)
        return search.plan

    def to_json(self, plan: Plan) -> Dict[str, Any]:
        """Returns what `plan --json` prints for a plan that `plan` returned."""
        facts = Search(self.table, plan.request).to_json()
        if self._options.saved_output and plan.oldest_driver and not plan.request.driver:
            facts["warnings"].append(self.table.say("assumed_driver", oldest=plan.oldest_driver))
        return facts

    def _is_for_another_system(self) -> bool:
        options = self._options
        if options.os not in (None, self._machine.os):
            return True
        # Where nothing can run, as on a laptop with Apple silicon, these options plan for Linux.
        names_a_machine = options.plans_elsewhere or options.os or options.saved_output
        return bool(names_a_machine and self._machine.reasons())

    def _refusal(self, reasons: Iterable[str], code: str) -> Refusal:
        return Refusal(self.table.say("refusal"), [Sentence(reason, code) for reason in reasons])

    def _complete(self, request: Request) -> Request:
        """Returns the request with its pins, its cards and its driver."""
        options = self._options
        if options.without_cuda:
            if request.formula != "libtensorflow":
                raise InputError(self.table.say("needs_cuda"))
            if options.has_pins:
                raise InputError(self.table.say("contradiction"))
            return request._replace(source=options.source)

        record = self._installed_plan(request.name)
        installed = None
        if record:
            installed = Request.from_json(record["request"])
        repeats_keg = installed and self._repeats(installed)

        request = self._with_pins(request, installed)
        if _is_auto(options.cc):
            installed = None
        request = request._replace(
            capabilities=self._capabilities(request.formula, installed),
            forward_compatible=self._accepts_forward_compatibility(installed),
        )
        if request.capabilities:
            request = self._with_driver(request, installed)
        if record and repeats_keg:
            return held_to_major(self.table, request, record["tensorflow"])
        return request

    def _installed_plan(self, name: str) -> Optional[Dict[str, Any]]:
        """Returns the content of the installed keg's plan file, if that counts."""
        if not self._use_keg:
            return None
        keg = kegs.current(name)
        if keg is None:
            return None
        try:
            return keg.plan
        except TfgpuError:
            # Naming the cards is how a user gets past a damaged plan file.
            if self._options.cc:
                return None
            raise

    def _repeats(self, installed: Request) -> bool:
        """Whether the keg's request stands, since no option chooses another stack."""
        return not self._options.has_pins and (installed.source or not self._options.source)

    def _with_pins(self, request: Request, installed: Optional[Request]) -> Request:
        options = self._options
        if installed and self._repeats(installed):
            return request._replace(
                cuda=installed.cuda, cudnn=installed.cudnn, source=installed.source
            )
        return request._replace(
            cuda=spelling.version(self.table, options.cuda, "CUDA"),
            cudnn=spelling.version(self.table, options.cudnn, "cuDNN"),
            source=options.source,
        )

    def _accepts_forward_compatibility(self, installed: Optional[Request]) -> bool:
        if self._options.forward_compatible:
            return spelling.switch(self.table, self._options.forward_compatible)
        return installed is not None and installed.forward_compatible

    def _capabilities(self, formula: str, installed: Optional[Request]) -> Tuple[str, ...]:
        options = self._options
        if options.cc and not _is_auto(options.cc):
            return self._named_capabilities()
        if installed and (installed.capabilities or not options.has_pins):
            self.origin = "as in the installed keg"
            return installed.capabilities
        return self._detected_capabilities(formula)

    def _named_capabilities(self) -> Tuple[str, ...]:
        """Returns the capabilities of --with-cc, less a named card that TensorFlow would ignore."""
        records = spelling.named_cards(
            self.table, self._options.cc, lambda: self._machine.detection.driver
        )
        inventory = GpuInventory()
        inventory.add(records)
        # A bare capability says nothing of the machine, and is how a user keeps a small card in.
        has_numbers = any(record.name is None for record in records)
        inventory.has_several_machines = has_numbers or self._options.for_several_machines
        named = Detection(inventory)
        self._warnings += named.small_card_notes
        return tuple(named.used_capabilities)

    def _detected_capabilities(self, formula: str) -> Tuple[str, ...]:
        detection = self._machine.detection
        place = "on this machine"
        if self._options.saved_output:
            place = "in that text"
        if detection.arm:
            raise spelling.Undecided(detection.arm)
        if detection.is_settled:
            self.origin = f"found {place}: {detection.names}"
            self._warnings += detection.small_card_notes
            return tuple(detection.used_capabilities)

        if detection.gpus:
            lines = [f"A card {place} could not be identified for sure."]
        else:
            lines = [f"No NVIDIA card was found {place}."]
        lines += detection.notes
        lines.append(
            'Name the card that it is for, as in --with-cc=8.6 or --with-cc="GTX 1080 Ti".'
        )
        if formula == "libtensorflow":
            lines.append("For the CPU alone, add --without-cuda.")
        raise spelling.Undecided("\n".join(lines))

    def _with_driver(self, request: Request, installed: Optional[Request]) -> Request:
        """Adds the driver and the kind of machine: as stated, else as in the keg, else as found."""
        detection = self._machine.detection
        stated = self._stated_values(installed)
        absent = self._absent_cards(request)
        if "driver" not in stated:
            self._warn_about_machine(absent)
        if request.os == "macos":
            return request

        values: Dict[str, Any] = {"driver": detection.driver, "virtual": detection.virtual}
        # A driver that has dropped a card which is not here is not the one that the plan is for.
        if any(self.table.cards[card].is_dropped_by(detection.driver) for card in absent):
            values["driver"] = None
        values.update(stated)

        stated_keys = list(request.stated)
        for key, value in values.items():
            if key in stated or (self._options.saved_output and value):
                stated_keys.append(key)
        return request._replace(stated=tuple(stated_keys), **values)

    def _stated_values(self, installed: Optional[Request]) -> Dict[str, Optional[str]]:
        """Returns the driver and the kind of machine, where the user or the keg states them."""
        driver = self._options.driver
        virtual = self._options.virtual
        if not virtual and VIRTUAL_PROFILE.search(instances.as_cards(self._options.cc)):
            virtual = "vgpu"

        stated = {}
        if driver and not _is_auto(driver):
            stated["driver"] = spelling.version(self.table, driver, "driver")
        elif not driver and installed and "driver" in installed.stated:
            stated["driver"] = installed.driver
            self._remind("DRIVER", installed.driver)
        if virtual and not _is_auto(virtual):
            stated["virtual"] = spelling.virtual(self.table, virtual)
        elif not virtual and installed and "virtual" in installed.stated:
            stated["virtual"] = installed.virtual
            self._remind("VIRTUAL", installed.virtual)
        return stated

    def _remind(self, variable: str, value: Optional[str]) -> None:
        reminder = self.table.say("remembered", variable=variable, value=value or "none")
        self._reminders.append(reminder)

    def _absent_cards(self, request: Request) -> List[str]:
        """Returns the requested capabilities that the machine lacks, if it has any card at all."""
        present = self._machine.detection.capabilities
        if not present:
            return []
        known = [card for card in request.capabilities if card in self.table.cards]
        return [card for card in known if card not in present]

    def _warn_about_machine(self, absent: List[str]) -> None:
        detection = self._machine.detection
        if absent:
            warning = self.table.say(
                "absent",
                absent=" or ".join(absent),
                names=detection.names,
                cards=", ".join(detection.capabilities),
            )
            self._warnings.append(warning)
        self._warnings += detection.faults.values()


def _is_auto(text: str) -> bool:
    return text.lower() == "auto"

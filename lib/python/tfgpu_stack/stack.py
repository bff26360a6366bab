"""The stack that this Python is meant to have, as tfgpu_stack/stack.json describes it."""

import json
import os
import shlex
import shutil
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from . import PLAN_FILE, SITE, VENV_MARKER, plan_above
from .packages import numbers

FORMAT = 1
DESCRIPTION = "tfgpu_stack/stack.json"
# How the name of the library starts by which several cards work together.
NCCL = "libnccl."


class Stack(NamedTuple):
    """The keys of stack.json, which the manual describes, and what a keg's plan file adds."""

    id: str
    title: str
    package: str  # TensorFlow's name on the index
    tensorflow: str
    cuda: str
    cudnn: str
    libraries: List[str]  # the sonames that TensorFlow opens
    nvidia: Dict[str, str]  # the versions of the packages that hold them
    source: Optional[str] = None
    adapted: bool = False
    rehearsed: Optional[str] = None
    constraints: Sequence[str] = ()
    made_by: Optional[str] = None
    cuda_folder: Optional[str] = None
    cuda_extra: bool = False
    request: Optional[Dict[str, Any]] = None
    # The cards that it was made for. None is unknown, and an empty list is the CPU alone.
    capabilities: Optional[List[str]] = None
    # "cards" has the oldest driver for each capability, and "machines" the kinds of machine.
    serves: Optional[Dict[str, Any]] = None
    memory_growth: Sequence[str] = ()
    # Whether it could give wrong values with no error, and so has to prove itself on each card.
    needs_proof: bool = False
    # The capabilities that are too new for its machine code, so that the driver compiles it all.
    from_ptx: Sequence[str] = ()
    # The capabilities that it serves only by forward compatibility, if it was made for them.
    on_request: Sequence[str] = ()
    # The later release whose compiled libraries compute for this TensorFlow 1.
    runtime: Optional[str] = None
    # The packages of NCCL. With `one_card` they were left out, also of `libraries` and `nvidia`.
    for_several_cards: Sequence[str] = ()
    one_card: bool = False

    # In a keg, or in a venv on top of one, CUDA comes from the keg's libexec/cuda.
    keg: Optional[str] = None
    formula: Optional[str] = None
    # A file that each installation of the stack writes anew.
    installed_file: str = ""

    @property
    def is_keg(self) -> bool:
        """Whether this Python is the keg's own, and not a venv on top of it."""
        return bool(self.keg) and not os.path.exists(VENV_MARKER)

    def is_older_than(self, capabilities: List[str]) -> bool:
        """Returns whether its TensorFlow was never built or tested for one of these cards."""
        return bool(self.runtime) or any(card in self.from_ptx for card in capabilities)

    def unsupported(self, capabilities: Sequence[str]) -> List[str]:
        """Returns those of the capabilities on which it runs only by forward compatibility."""
        return [card for card in self.on_request if card in capabilities]

    def risk_on(self, capabilities: Sequence[str]) -> str:
        """Returns the sentence that says what forward compatibility means on these cards."""
        cards = " and ".join(self.unsupported(capabilities))
        return (
            f"NVIDIA does not support cuDNN {self.cudnn} on compute capability {cards}, "
            "so it may crash or give wrong values."
        )

    def needs_proof_on(self, capabilities: List[str]) -> bool:
        """Returns whether it has to prove its values on a machine with these cards."""
        return bool(capabilities) and (self.needs_proof or self.is_older_than(capabilities))

    def command(self, *words: str) -> str:
        """Returns a command of `tfgpu` in the form in which the owner of this stack can run it."""
        return " ".join([self._program(), *map(shlex.quote, words)])

    def _program(self) -> str:
        program = os.environ.get("TFGPU_PROGRAM")
        if program and program != "tfgpu":
            return program
        if self.keg and not program:
            return "brew tfgpu"
        if shutil.which("tfgpu") or not self.source:
            return "tfgpu"
        if shutil.which("pipx") and not shutil.which("uvx"):
            return f"pipx run --spec {self.source} tfgpu"
        return f"uvx --from {self.source} tfgpu"


def find(site: str = SITE) -> Optional[Stack]:
    """Returns the stack that is described in `site`, if any. A damaged file raises ValueError."""
    path = os.path.join(site, DESCRIPTION)
    if not os.path.exists(path):
        return None
    try:
        stack = _with_keg(_described(path), site)
    except KeyError as error:
        raise ValueError(f"the stack's description lacks {error}") from error
    return stack._replace(needs_proof=stack.needs_proof or stack.adapted)


def read(path: str) -> Dict[str, Any]:
    """Returns the JSON object in a file. Anything else raises ValueError."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            record = json.load(file)
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} cannot be read ({error})") from error
    if not isinstance(record, dict):
        raise ValueError(f"{path} holds no JSON object")
    return record


def _described(path: str) -> Stack:
    record = read(path)
    if record["format"] != FORMAT:
        raise ValueError(f"{path} has format {record['format']!r}, and this code reads {FORMAT}")
    required = [key for key in Stack._fields if key not in Stack._field_defaults]
    optional = [key for key in Stack._field_defaults if key in record]
    stack = Stack(**{key: record[key] for key in required + optional})
    if stack.serves is not None and not _is_sound(stack.serves):
        raise ValueError(f"{path} has a damaged `serves`")
    if stack.one_card and stack.for_several_cards:
        stack = _without_nccl(stack)
    return stack._replace(installed_file=path)


def _without_nccl(stack: Stack) -> Stack:
    libraries = [name for name in stack.libraries if not name.startswith(NCCL)]
    nvidia = {
        name: stack.nvidia[name] for name in stack.nvidia if name not in stack.for_several_cards
    }
    return stack._replace(libraries=libraries, nvidia=nvidia)


def _is_sound(serves: Any) -> bool:
    return (
        isinstance(serves, dict)
        and isinstance(serves.get("cards"), dict)
        and isinstance(serves.get("machines"), list)
    )


def _with_keg(stack: Stack, site: str) -> Stack:
    """Adds the keg that `site` is in, or that this venv was made from."""
    plan_path = plan_above(site)
    if os.path.exists(plan_path):
        keg = os.path.dirname(plan_path)
        return _with_plan(stack._replace(keg=keg, formula=read(plan_path).get("formula")))
    if os.path.exists(VENV_MARKER):
        marker = read(VENV_MARKER)
        # A project may have put an export of another stack into the venv.
        if marker.get("stack") == stack.id and "keg" in marker:
            return _with_plan(stack._replace(keg=marker["keg"], formula=marker["formula"]))
    return stack


def _with_plan(stack: Stack) -> Stack:
    """Adds what depends on the cards that the keg was installed for, which only its plan tells."""
    path = os.path.join(str(stack.keg), PLAN_FILE)
    if not os.path.exists(path):
        return stack
    plan = read(path)
    stack = stack._replace(
        adapted=plan.get("adapted", False),
        capabilities=plan.get("capabilities"),
        installed_file=path,
    )
    if not (stack.serves and stack.capabilities and plan.get("stack") == stack.id):
        return stack
    cards = dict(stack.serves["cards"])
    if plan.get("route") == "source":
        cards = {card: cards[card] for card in cards if _has_code(stack.capabilities, card)}
    for card in stack.capabilities:
        cards.setdefault(card, plan.get("oldest_driver"))
    return stack._replace(serves={**stack.serves, "cards": cards})


def _has_code(compiled_for: List[str], card: str) -> bool:
    """Returns whether a build from source for some capabilities has kernels for a card.

    Machine code also runs on later cards of its generation, and the newest target has PTX too.
    """
    capability = numbers(card)
    targets = [numbers(target) for target in compiled_for]
    has_machine_code = any(
        target[0] == capability[0] and target <= capability for target in targets
    )
    return has_machine_code or capability >= max(targets)

"""The conditions that a stack has to meet for a request, and the sentences for those it fails."""

from typing import Callable, List, NamedTuple, Optional

from tfgpu_cli.choice import patches
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Sentence, Stack, Table
from tfgpu_cli.releases import Specifier, sort_key
from tfgpu_cli.versions import numbers

Objection = Callable[[Stack], Optional[Sentence]]


class Condition(NamedTuple):
    # Says why one stack fails the condition, or returns None if it passes.
    objection: Objection
    # Says why the request is refused, when every stack that is left fails the condition.
    reasons: Callable[[List[Stack]], List[Sentence]]


class Conditions:
    """`in_order` lists the conditions of one request. `offered` is every stack of its formula."""

    def __init__(self, table: Table, request: Request, offered: List[Stack]) -> None:
        self._table = table
        self._request = request
        self._offered = offered
        self._cards = table.served(request.capabilities)
        self._wanted: Optional[Specifier] = None
        if request.release:
            self._wanted = Specifier(request.release)

        self.in_order = [
            Condition(self._other_release, self._no_release),
            Condition(self._not_source, self._no_source),
            Condition(self._unserved_card, self._no_stack_for_cards),
            Condition(self._other_cuda, self._no_cuda),
            Condition(self._other_cudnn, self._no_cudnn),
            Condition(self._needs_avx, self._no_avx),
            Condition(self._needs_newer_driver, self._no_driver),
            Condition(self._later_major, self._no_major),
        ]
        # Whoever names a release gets it with a warning, even if it is reported to fail.
        if self._wanted is None or self._wanted.is_range:
            self.in_order += [self._avoid(self._fails_on_card), self._avoid(self._fails_on_machine)]

    def is_asked_for(self, stack: Stack) -> bool:
        """Whether the stack has the release and the route that the request names."""
        return not self._other_release(stack) and not self._not_source(stack)

    def objections(self, stack: Stack) -> List[Sentence]:
        found = [condition.objection(stack) for condition in self.in_order]
        return [objection for objection in found if objection]

    def title(self, stack: Stack) -> str:
        return stack.title_for(self._cards, self._request.edition)

    def _oldest_driver(self, stack: Stack) -> str:
        return stack.oldest_driver(self._cards) or "0"

    # The release

    def _other_release(self, stack: Stack) -> Optional[Sentence]:
        if not self._wanted or stack.tensorflow in self._wanted or self._can_stand_in(stack):
            return None
        return self._table.say("other_release", release=self._request.release)

    def _can_stand_in(self, stack: Stack) -> bool:
        """A runtime is joined to one patch only, which then serves for all of its series."""
        assert self._wanted
        return bool(stack.runtime) and any(
            patch.series == stack.series and patch.version in self._wanted
            for patch in self._table.releases().values()
        )

    def _no_release(self, stacks: List[Stack]) -> List[Sentence]:
        assert self._wanted
        request = self._request
        other_patches = {}
        for stack in stacks:
            for patch in patches.others(self._table, request, stack):
                other_patches[patch.version] = patch

        left_out = [
            self._table.say("left_out", release=patch.version, why=patch.left_out)
            for patch in other_patches.values()
            if patch.left_out and patch.version in self._wanted
        ]
        if left_out:
            return left_out
        too_old = self._too_old_for_cards(stacks)
        if too_old:
            return too_old

        # A request for one patch is shown the patches of its series, any other the locked releases.
        shown = {stack.tensorflow for stack in stacks}
        if other_patches and self._wanted.is_exact:
            series = Specifier(".".join(self._wanted.anchor.split(".")[:2]))
            served = shown | {
                patch.version for patch in other_patches.values() if not patch.left_out
            }
            shown = {version for version in served if version in series} or shown
        reason = self._table.say(
            "no_release",
            formula=request.formula,
            release=request.release,
            os=request.os,
            have=_listed(list(shown)),
        )
        return [reason]

    def _too_old_for_cards(self, stacks: List[Stack]) -> List[Sentence]:
        """Blames the cards for a series that the tap lacks, if even the next one is too old."""
        assert self._wanted
        asked = numbers(self._wanted.anchor)[:2]
        own_kernels = [stack for stack in stacks if not stack.runtime and not stack.build]
        later = [stack for stack in own_kernels if numbers(stack.series) >= asked]
        following = min(later, key=lambda stack: numbers(stack.series), default=None)
        if not following or numbers(following.series)[: len(asked)] == asked:
            return []
        cards = [card for card in self._cards if following.verdicts[card].code == "cuda_too_old"]
        reasons = [
            self._table.say("too_old", release=self._request.release, card=card, why=why)
            for card, why in following.cells(cards, "why").items()
        ]
        return reasons + _advice(following, cards)

    # The route

    def _not_source(self, stack: Stack) -> Optional[Sentence]:
        if self._request.source and not stack.build:
            return self._table.say("not_source")
        return None

    def _no_source(self, stacks: List[Stack]) -> List[Sentence]:
        releases = _listed([stack.tensorflow for stack in patches.best_of_each_stack(stacks)])
        return [self._table.say("no_source", formula=self._request.formula, release=releases)]

    # The cards

    def _unserved_card(self, stack: Stack) -> Optional[Sentence]:
        declined = [stack.verdicts[card] for card in self._cards if stack.verdicts[card].why]
        if declined:
            text = "; ".join(str(verdict.why) for verdict in declined)
            return Sentence(text, str(declined[0].code))

        # Mixed cards share one driver.
        oldest = self._oldest_driver(stack)
        for card in self._cards:
            facts = self._table.cards[card]
            if facts.is_dropped_by(oldest):
                return self._table.say(
                    "no_common_driver", oldest=oldest, card=card, last=facts.last_driver
                )
        return None

    def _no_stack_for_cards(self, stacks: List[Stack]) -> List[Sentence]:
        request = self._request
        scope = f"stack of {request.formula}"
        if request.source:
            scope = f"source build of {request.formula}"
        if request.release:
            scope += f" {request.release}"

        unserved = [
            card for card in self._cards if all(stack.verdicts[card].why for stack in stacks)
        ]
        if not unserved:
            return [self._table.say("no_mix", scope=scope, cards=" and ".join(self._cards))]

        best = stacks[0]
        reasons = [
            self._table.say("no_card", scope=scope, card=card, stack=self.title(best), why=why)
            for card, why in best.cells(unserved, "why").items()
        ]
        if request.release:
            reasons += _advice(best, unserved)
        return reasons

    # CUDA and cuDNN

    def _other_cuda(self, stack: Stack) -> Optional[Sentence]:
        if _meets_pin(stack.cuda, self._request.cuda):
            return None
        return self._table.say("other_cuda", asked=self._request.cuda)

    def _other_cudnn(self, stack: Stack) -> Optional[Sentence]:
        if _meets_pin(stack.cudnn, self._request.cudnn):
            return None
        return self._table.say("other_cudnn", asked=self._request.cudnn)

    def _no_cuda(self, stacks: List[Stack]) -> List[Sentence]:
        available = [stack.cuda for stack in stacks]
        return [self._unmet_pin("CUDA", self._request.cuda, available, self._other_cuda)]

    def _no_cudnn(self, stacks: List[Stack]) -> List[Sentence]:
        available = [stack.cudnn for stack in stacks]
        return [self._unmet_pin("cuDNN", self._request.cudnn, available, self._other_cudnn)]

    def _unmet_pin(
        self, library: str, pin: Optional[str], available: List[str], objection: Objection
    ) -> Sentence:
        """Blames the cards if they rule out every stack that has the pinned version."""
        words = {"what": library, "asked": pin, "have": _listed(available)}
        with_pin = [stack for stack in self._offered if not objection(stack)]
        card_objections = [self._unserved_card(stack) for stack in with_pin]
        if card_objections and all(card_objections):
            return self._table.say("pin_declines", why=card_objections[0], **words)
        return self._table.say("no_pin", **words)

    # The CPU

    def _needs_avx(self, stack: Stack) -> Optional[Sentence]:
        if stack.avx and not self._request.avx:
            return self._table.say("avx")
        return None

    def _no_avx(self, stacks: List[Stack]) -> List[Sentence]:
        return [self._table.say("no_avx", stack=self.title(stacks[0]))]

    # The driver

    def _needs_newer_driver(self, stack: Stack) -> Optional[Sentence]:
        driver = self._request.driver
        oldest = self._oldest_driver(stack)
        if driver and _is_older(driver, oldest):
            return self._table.say("old_driver", oldest=oldest, driver=driver)
        return None

    def _no_driver(self, stacks: List[Stack]) -> List[Sentence]:
        least_demanding = min(stacks, key=lambda stack: numbers(self._oldest_driver(stack)))
        reason = self._table.say(
            "no_driver",
            driver=self._request.driver,
            stack=self.title(least_demanding),
            oldest=self._oldest_driver(least_demanding),
        )
        return [reason]

    # The installed keg's major version

    def _later_major(self, stack: Stack) -> Optional[Sentence]:
        major = self._request.major
        if major is not None and numbers(stack.tensorflow)[0] > major:
            return self._table.say("other_major", major=major)
        return None

    def _no_major(self, _stacks: List[Stack]) -> List[Sentence]:
        return [self._table.say("no_major", major=self._request.major)]

    # Reported failures

    def _fails_on_card(self, stack: Stack) -> Optional[Sentence]:
        for card, warning in stack.cells(self._cards, "warning").items():
            return self._table.say(
                "reported",
                card=card,
                warning=warning,
                formula=self._request.formula,
                series=stack.series,
            )
        return None

    def _fails_on_machine(self, stack: Stack) -> Optional[Sentence]:
        failure = stack.virtual.get(self._request.virtual or "")
        if not failure:
            return None
        return self._table.say(
            "virtual", failure=failure, formula=self._request.formula, series=stack.series
        )

    def _avoid(self, objection: Objection) -> Condition:
        """Returns the condition for one kind of reported failure."""

        def reasons(stacks: List[Stack]) -> List[Sentence]:
            # A range that has no other release takes this one, with a warning.
            if self._wanted:
                return []
            best = stacks[0]
            return [
                self._table.say("no_default", stack=self.title(best), objection=objection(best))
            ]

        return Condition(objection, reasons)


def _advice(stack: Stack, unserved: List[str]) -> List[Sentence]:
    distinct = dict.fromkeys(stack.cells(unserved, "advice").values())
    return [Sentence(advice, "advice") for advice in distinct]


def _meets_pin(version: str, pin: Optional[str]) -> bool:
    """Compares the parts that both have: the pins 12 and 12.5.82 both allow 12.5."""
    if not pin:
        return True
    if "." not in version:
        version += ".0"
    return all(asked == given for asked, given in zip(numbers(pin), numbers(version)))


def _is_older(driver: str, oldest: str) -> bool:
    """Compares drivers. A bare branch, such as 525, stands for its latest release."""
    given = numbers(driver)
    return given < numbers(oldest)[: len(given)]


def _listed(versions: List[str]) -> str:
    return ", ".join(sorted(set(versions), key=sort_key))

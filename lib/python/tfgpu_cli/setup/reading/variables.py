"""`${NAME}` in a project's files. Its value goes to a server, so it takes --trust-project."""

import os
import re

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Change, Listing, group_key, quoted

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def names_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def expand(text: str) -> str:
    """Fills in the variables. Call it only on text that `allow` has let through."""
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), text)


def allow(text: str, location: Location, listing: Listing, group: str | None = None) -> bool:
    """Returns whether the text may be followed. If not, it is noted as needing trust.

    uv fills in variables by itself, so such text must not reach it even unexpanded.
    """
    used = names_in(text)
    if used and not listing.files.trusted:
        why = f"it would send your variable {used[0]} to a server, which takes --trust-project"
        listing.needing_trust.append((group_key(group), Change(quoted(text), location, why)))
        return False
    for name in used:
        if name not in os.environ:
            raise InputError(
                f"{location}: the variable {name} is not set. Set it, and run the same command "
                "again. Homebrew passes on only variables that start with HOMEBREW_."
            )
    return True

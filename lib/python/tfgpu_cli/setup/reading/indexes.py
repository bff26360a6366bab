"""The package indexes that a project names, in any kind of file."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import variables
from tfgpu_cli.setup.reading.files import Location, real_path
from tfgpu_cli.setup.reading.listing import USER_INDEX, Listing, Source, quoted
from tfgpu_cli.text import plain


def add(
    listing: Listing,
    url: str,
    location: Location,
    folder: Path,
    *,
    flat: bool = False,
    explicit: bool = False,
    shared: bool = False,
    name: str | None = None,
) -> Source:
    """Adds an index if it can be followed, and returns it. A path starts from `folder`."""
    listing.count_entry(location, url)
    url = plain(url).strip()
    if not (listing.files.trusted and re.fullmatch(r"[\w.-]+", name or "", re.ASCII)):
        name = None

    usable = variables.allow(url, location, listing)
    if usable and not re.match("https?://", variables.expand(url), re.IGNORECASE):
        path = folder / unquote(re.sub("^file:(//)?", "", variables.expand(url)))
        if "\0" in str(path) or not os.path.exists(path):
            if explicit or not (flat or shared):
                raise InputError(f"{location}: there is no index at {quoted(url)}. Correct it.")
            listing.skip(url, location, "this machine has no such folder")
            usable = False
        else:
            url = real_path(path).as_uri()
    elif usable:
        require_valid_url(url, location)

    source = Source(url, location, flat, explicit, shared, name)
    if usable:
        listing.sources.append(source)
    return source


def add_insecure_host(listing: Listing, host: str, location: Location, setting: str) -> None:
    """Turns off the checks of a host's certificate, if the project is trusted."""
    listing.count_entry(location, host)
    if listing.files.trusted:
        listing.insecure_hosts.append(variables.expand(host))
    else:
        listing.skip(setting, location, "it turns TLS checks off, which takes --trust-project")


def find(sources: dict[str, Source], name: object, location: Location) -> Source:
    """Returns the index that a package is tied to. `sources` is keyed by lower-case name."""
    key = str(name).lower()
    if key in sources:
        return sources[key]
    if key == "pypi":
        return USER_INDEX
    raise InputError(
        f"{location}: this file declares no index named `{quoted(str(name))}`. Declare it. "
        "A package of that name on another index may be someone else's."
    )


def require_valid_url(url: str, location: Location) -> None:
    """Raises for a URL that cannot be parsed, or whose spaces would make it several."""
    expanded = variables.expand(url)
    try:
        urlsplit(expanded)
        valid = not re.search(r"\s", expanded)
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{location}: `{quoted(url)}` is not a URL. Write a space as %20.")

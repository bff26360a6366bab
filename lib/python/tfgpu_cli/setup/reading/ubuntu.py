"""Ubuntu's own packages, which `pip freeze` lists when it is run outside an environment."""

import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name

# These are Ubuntu's or Debian's alone. On the Python index the names are free, or a stranger's.
_OWN = re.compile(
    r"""
    apt-(clone|xapian-index)|apturl|brlapi|cloud-init|command-not-found|cupshelpers
    | ec2-hibinit-agent|hibagent|language-selector|louis|menulibre
    | oneconf|python-apt|python-debianbts|reportbug|screen-resolution-extra|sessioninstaller
    | system-service|ubuntu-[\w-]+|ufw|unattended-upgrades|usb-creator|xdiagnose|xkit
    """,
    re.VERBOSE,
)
# A project may want these, but in Ubuntu's freeze they are the desktop's. Most need a compiler.
_INSTALLED_WITH_IT = re.compile(
    r"""
    checkbox-[\w-]+|dbus-python|defer|deja-dup-caja|distro-info|duplicity|gpg|guacamole|httplib2
    | keyring|keyrings-alt|lazr-[\w-]+|macaroonbakery|netifaces|padme|pam|plainbox|pycairo|pycups
    | pycurl|pygobject|pyicu|pysmbc|python-debian|python-systemd|pyxdg|secretstorage|ssh-import-id
    | systemd-python|wadllib|catfish|launchpadlib|mugshot|onboard|sos|unity-(lens|scope)-[\w-]+
    """,
    re.VERBOSE,
)
_PIN = re.compile(r"([\w.-]++)===?+(\S++)")


def packages_in(lines: Iterable[str]) -> set[str]:
    """Returns the lines that are Ubuntu's, if the list is a freeze of it."""
    pins = {match[0]: canonicalize_name(match[1]) for match in map(_PIN.fullmatch, lines) if match}
    patched = {line for line in pins if "ubuntu" in line.partition("==")[2]}
    own = {line for line, name in pins.items() if _OWN.fullmatch(name)}
    if not (own or patched):
        return set()
    return patched | own | {line for line in pins if _INSTALLED_WITH_IT.fullmatch(pins[line])}

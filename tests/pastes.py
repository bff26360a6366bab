"""The samples, and the forms in which people save and paste them."""

import json
import re

from rubies import ROOT

SAMPLES = ROOT / "tests/samples"
FORMS = {
    "as printed": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-8 with BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: f"\ufeff{text}".replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16BE": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "colours": lambda text: re.sub(
        r"NVIDIA|\d+", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", text
    ).encode(),
    "prompt and fence": lambda text: (
        f"I get this:\n```console\nme@box:~$ ./report\n{text}\nme@box:~$ \n```\n".encode()
    ),
    "quoted": lambda text: re.sub("(?m)^", "> ", text).encode(),
    "indented": lambda text: re.sub("(?m)^", "    ", text).encode(),
    "from a web page": lambda text: (
        text.replace(" ", "\xa0").replace("'", "\u2019").replace("...", "\u2026").encode()
    ),
    "Latin-1": lambda text: f"jos\xe9@box:~$\n{text}".encode("latin-1", "replace"),
}


def samples(kind):
    """Returns the name, the text and the expected answer of every sample of a kind."""
    expected = json.loads((SAMPLES / kind / "expected.json").read_text())
    return [
        (file, (SAMPLES / kind / file).read_text(), answer) for file, answer in expected.items()
    ]


def garbled(kind, random):
    """Returns pieces of the samples, cut anywhere and mixed with stray bytes."""
    files = random.choices(sorted((SAMPLES / kind).glob("*.txt")), k=4)
    pieces = [text[random.randrange(len(text)) :] for text in (file.read_bytes() for file in files)]
    return b"".join(
        piece[: random.randrange(600)] + random.randbytes(random.randrange(3)) for piece in pieces
    )

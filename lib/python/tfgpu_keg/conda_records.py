"""Keeps a mirror's password out of an environment. Conda clients record each package's URL."""

import json
from pathlib import Path

from tfgpu_stack import redaction

from .startup_code import replace_file

_URL_KEYS = ("url", "channel")


def remove_secrets(prefix: Path) -> None:
    """Rewrite those records of the conda environment in `prefix` whose URLs hold a secret."""
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_bytes())
        urls = {key: record[key] for key in _URL_KEYS if record.get(key)}
        cleaned = {key: redaction.clean(url) for key, url in urls.items()}
        if cleaned != urls:
            replace_file(path, json.dumps({**record, **cleaned}, indent=2).encode())

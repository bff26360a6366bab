"""The user's mirrors and certificates. uv reads its own settings; those of pip and conda are translated here."""

import configparser
import os
import tomllib
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tfgpu_cli.errors import InputError
from tfgpu_cli.text import decode

CHANNEL = "conda-forge"
# pip's keys, and uv's variables for the same. A list is parted by the second item.
_INDEXES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
}
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
# These would point a client, or a Python that it starts, at another environment.
_MISLEADING = (
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "UV_SYSTEM_PYTHON",
    "UV_CONSTRAINT",
)


def plain_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _MISLEADING}


def uv_variables(project: Path) -> dict[str, str]:
    """Where uv has been given an index of its own, pip's are left out."""
    pip, own = _pip(), _uv(project)
    found = {"UV_SYSTEM_CERTS": "1"}
    named = {os.environ.get(name) for name in _UV_INDEX_VARIABLES} - {
        None,
        "",
        pip.get("index-url"),
    }
    if not (named or own & {"index", "index-url", "extra-index-url"}):
        found |= {
            name: between.join(pip[key].split())
            for key, (name, between) in _INDEXES.items()
            if pip.get(key)
        }
    if "index-strategy" not in own and "UV_EXTRA_INDEX_URL" in found:
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # It is how pip treats several indexes.
    if hosts := pip.get("trusted-host"):
        found["UV_INSECURE_HOST"] = " ".join(hosts.split())
    if proxy := pip.get("proxy"):
        found["ALL_PROXY"] = proxy
    return found | plain_variables() | _certificates(pip.get("cert"))


def uv_options() -> list[str]:
    """For the settings of pip that uv has no variable for."""
    return (
        ["--no-index"] if _pip().get("no-index", "").lower() in ("1", "true", "yes", "on") else []
    )


def conda() -> tuple[dict[str, Any], dict[str, str]]:
    """The channel, which is a bare name if no mirror is set, with `verify`; and the variables for its client."""
    rc = _conda()
    listed = [
        each for each in rc.get("channels") or [] if str(each).rstrip("/").endswith(f"/{CHANNEL}")
    ]
    base = (rc.get("custom_channels") or {}).get(CHANNEL) or rc.get("channel_alias")
    channels = [
        os.environ.get("HOMEBREW_TFGPU_CONDA_CHANNEL"),
        *(rc.get("mirrored_channels") or {}).get(CHANNEL, []),
        *listed,
        base and f"{base.rstrip('/')}/{CHANNEL}",
        CHANNEL,
    ]
    verify = str(rc.get("ssl_verify", "true"))
    proxies = {
        f"{scheme}_proxy".upper(): str(proxy)
        for scheme, proxy in (rc.get("proxy_servers") or {}).items()
    }
    bundle = verify if "/" in verify else _pip().get("cert")
    variables = proxies | plain_variables() | _certificates(bundle)
    channel = os.path.expandvars(next(filter(None, channels)))
    return {"channel": channel, "verify": verify.lower() not in ("false", "no", "0")}, variables


def _certificates(clients_own: str | None) -> dict[str, str]:
    variables = os.environ.get
    bundle = variables("HOMEBREW_TFGPU_CA_BUNDLE") or clients_own or variables("SSL_CERT_FILE")
    bundle = bundle or variables("REQUESTS_CA_BUNDLE") or variables("CURL_CA_BUNDLE")
    return {"SSL_CERT_FILE": os.path.expanduser(bundle)} if bundle else {}


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip() -> dict[str, str]:
    """In pip's own order: the system's files, the user's, the one that is named, and then the variables."""
    named = os.environ.get("PIP_CONFIG_FILE")
    users = [Path.home() / ".pip/pip.conf", _config_home() / "pip/pip.conf"]
    files = [
        Path("/etc/xdg/pip/pip.conf"),
        Path("/etc/pip.conf"),
        *([Path(named)] if named else users),
    ]
    parser = configparser.RawConfigParser(strict=False)
    for file in filter(_readable, files) if named != os.devnull else ():
        try:
            parser.read_string(decode(file.read_bytes()), str(file))
        except configparser.Error as error:
            raise InputError(f"pip's settings cannot be read. {error}") from None
    pairs = [
        pair
        for name in ("global", "install")
        if parser.has_section(name)
        for pair in parser.items(name)
    ]
    for prefix in ("HOMEBREW_PIP_", "PIP_"):
        pairs += [
            (name.removeprefix(prefix), value)
            for name, value in os.environ.items()
            if name.startswith(prefix)
        ]
    return {key.lower().replace("_", "-"): value for key, value in pairs}


def _uv(project: Path) -> set[str]:
    """The keys that uv's own files set. uv itself reports a file that is not valid."""
    named = os.environ.get("UV_CONFIG_FILE")
    files = [Path("/etc/uv/uv.toml"), _config_home() / "uv/uv.toml", project / "uv.toml"]
    keys: set[str] = set()
    for file in filter(_readable, [Path(named)] if named else files):
        try:
            table = tomllib.loads(decode(file.read_bytes()))
        except tomllib.TOMLDecodeError:
            continue
        keys |= {*table, *table.get("pip", {})}
    return keys


def _conda() -> dict[str, Any]:
    roots = [
        Path(root) for name in ("CONDA_ROOT", "MAMBA_ROOT_PREFIX") if (root := os.environ.get(name))
    ]
    roots += [Path(program).parent.parent for program in [os.environ.get("CONDA_EXE")] if program]
    folders = [
        Path("/etc/conda"),
        *roots,
        _config_home() / "conda",
        Path.home() / ".conda",
        Path.home(),
    ]
    files = [folder / name for folder in folders for name in ("condarc", ".condarc", ".mambarc")]
    files += [Path(named) for name in ("CONDARC", "MAMBARC") if (named := os.environ.get(name))]
    found: dict[str, Any] = {}
    for file in filter(_readable, files):
        try:
            found.update(YAML(typ="safe", pure=True).load(decode(file.read_bytes())) or {})
        except (YAMLError, ValueError, TypeError) as error:
            raise InputError(f"conda's settings in {file} cannot be read. {error}") from None
    for key in ("channel_alias", "ssl_verify"):
        if value := os.environ.get(f"CONDA_{key.upper()}") or os.environ.get(
            f"MAMBA_{key.upper()}"
        ):
            found[key] = value
    return found


def _readable(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)

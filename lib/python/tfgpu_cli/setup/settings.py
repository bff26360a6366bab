"""The user's own mirrors and certificates. No file of a project is read here.

uv reads its own settings. Those of pip and conda are translated.
"""

import configparser
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup import child_variables
from tfgpu_cli.text import decode
from tfgpu_keg import stall

NEUTRAL_FOLDER = child_variables.NEUTRAL_FOLDER
_CHANNEL = "conda-forge"
# pip's keys, each with uv's variable for the same and the separator of that variable's list.
_INDEXES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
}
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
_UV_INDEX_KEYS = {"index", "index-url", "extra-index-url"}
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class CondaSettings:
    # A URL, or a bare name if no mirror is set.
    channel: str
    verify_certificates: bool
    stall_seconds: float
    variables: dict[str, str]


def plain_variables() -> dict[str, str]:
    """Returns the variables for a Python that setup starts."""
    return child_variables.inherited()


def uv_variables() -> dict[str, str]:
    """Returns the whole environment for uv. If uv has an index of its own, pip's are left out."""
    pip = _pip_settings()
    uv_keys = _uv_settings().keys()
    # uv has time-outs of its own, and the git that it starts has none.
    variables = {
        "UV_SYSTEM_CERTS": "1",
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(stall.SECONDS),
    }

    uv_indexes = {os.environ[name] for name in _UV_INDEX_VARIABLES if os.environ.get(name)}
    uv_has_own_index = uv_indexes - {pip.get("index-url")} or uv_keys & _UV_INDEX_KEYS
    if not uv_has_own_index:
        for key, (name, separator) in _INDEXES.items():
            if pip.get(key):
                variables[name] = separator.join(pip[key].split())
    if "UV_EXTRA_INDEX_URL" in variables and "index-strategy" not in uv_keys:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # as pip treats several indexes
    if hosts := pip.get("trusted-host"):
        variables["UV_INSECURE_HOST"] = " ".join(hosts.split())
    if proxy := pip.get("proxy"):
        variables["ALL_PROXY"] = proxy
    variables |= plain_variables() | _certificates(pip.get("cert"))
    return child_variables.with_absolute_paths(variables)


def merges_indexes(variables: Mapping[str, str]) -> bool:
    """Returns whether uv, with these variables, takes a version from whichever index has it."""
    strategy = variables.get("UV_INDEX_STRATEGY") or _uv_settings().get("index-strategy")
    return str(strategy).startswith("unsafe")


def uv_options() -> list[str]:
    """Returns options for those of pip's settings that uv has no variable for."""
    if _pip_settings().get("no-index", "").lower() in ("1", "true", "yes", "on"):
        return ["--no-index"]
    return []


def conda() -> CondaSettings:
    condarc = _condarc()
    try:
        channel = _conda_channel(condarc)
        proxies = {
            f"{scheme}_proxy".upper(): str(proxy)
            for scheme, proxy in (condarc.get("proxy_servers") or {}).items()
        }
        stall_seconds = float(condarc.get("remote_read_timeout_secs") or stall.SECONDS)
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            "A setting of channels, proxies or time-outs in your .condarc has the wrong form. "
            "`conda config --validate` names it."
        ) from None

    # ssl_verify is either yes or no, or the path of a bundle.
    verify = str(condarc.get("ssl_verify", "true"))
    bundle = verify if "/" in verify else _pip_settings().get("cert")
    variables = proxies | plain_variables() | _certificates(bundle)
    return CondaSettings(
        channel=channel,
        verify_certificates=verify.lower() not in ("false", "no", "0"),
        stall_seconds=stall_seconds,
        variables=child_variables.with_absolute_paths(variables),
    )


def _conda_channel(condarc: dict[str, Any]) -> str:
    """Returns the first mirror of conda-forge that the settings name, or else its bare name."""
    candidates = [os.environ.get("HOMEBREW_TFGPU_CONDA_CHANNEL")]
    candidates += (condarc.get("mirrored_channels") or {}).get(_CHANNEL, [])
    for channel in condarc.get("channels") or []:
        if str(channel).rstrip("/").endswith(f"/{_CHANNEL}"):
            candidates.append(channel)
    if base := (condarc.get("custom_channels") or {}).get(_CHANNEL) or condarc.get("channel_alias"):
        candidates.append(f"{base.rstrip('/')}/{_CHANNEL}")
    return os.path.expandvars(next(filter(None, candidates), _CHANNEL))


def _certificates(clients_own: str | None) -> dict[str, str]:
    """Returns the variable that names the bundle of certificates, if the user has one."""
    candidates = [os.environ.get("HOMEBREW_TFGPU_CA_BUNDLE"), clients_own]
    candidates += map(os.environ.get, _BUNDLE_VARIABLES)
    if bundle := next(filter(None, candidates), None):
        return {"SSL_CERT_FILE": bundle}
    return {}


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_files() -> list[Path]:
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    system = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf")]
    if named:
        return [*system, Path(named)]
    return [*system, Path.home() / ".pip/pip.conf", _config_home() / "pip/pip.conf"]


def _pip_settings() -> dict[str, str]:
    """Returns pip's settings. As in pip, the user's files beat the system's, and variables both."""
    parser = configparser.RawConfigParser(strict=False)
    for file in filter(_is_readable, _pip_files()):
        try:
            parser.read_string(decode(file.read_bytes()), str(file))
        except configparser.Error as error:
            # The parser's message quotes the line, which may be a bare password.
            line = getattr(error, "lineno", None) or getattr(error, "errors", [["?"]])[0][0]
            raise InputError(
                f"pip's settings cannot be read: line {line} of {file} is neither a [section] "
                "nor a `key = value` in one."
            ) from None

    pairs: list[tuple[str, str]] = []
    for section in filter(parser.has_section, ("global", "install")):
        pairs += parser.items(section)
    for prefix in ("HOMEBREW_PIP_", "PIP_"):
        for name, value in os.environ.items():
            if name.startswith(prefix):
                pairs.append((name.removeprefix(prefix), value))
    return {key.lower().replace("_", "-"): value for key, value in pairs}


def _uv_settings() -> dict[str, Any]:
    """Returns what the user's and the system's uv.toml set for `uv pip`."""
    files = [Path("/etc/uv/uv.toml"), _config_home() / "uv/uv.toml"]
    if named := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(named)]
    merged: dict[str, Any] = {}
    for file in filter(_is_readable, files):
        try:
            table = tomllib.loads(decode(file.read_bytes()))
        except tomllib.TOMLDecodeError:
            continue  # uv itself reports it.
        merged |= table | table.get("pip", {})
    return merged


def _condarc_files() -> list[Path]:
    folders = [Path("/etc/conda")]
    folders += _paths_in("CONDA_ROOT", "MAMBA_ROOT_PREFIX")
    folders += [program.parent.parent for program in _paths_in("CONDA_EXE")]
    folders += [_config_home() / "conda", Path.home() / ".conda", Path.home()]
    files = [folder / name for folder in folders for name in ("condarc", ".condarc", ".mambarc")]
    return files + _paths_in("CONDARC", "MAMBARC")


def _condarc() -> dict[str, Any]:
    condarc: dict[str, Any] = {}
    for file in filter(_is_readable, _condarc_files()):
        try:
            condarc.update(YAML(typ="safe", pure=True).load(decode(file.read_bytes())) or {})
        except (YAMLError, ValueError, TypeError) as error:
            # The parser's message quotes a piece of the line, which may be half of a password.
            where = str(file)
            if mark := getattr(error, "problem_mark", None):
                where += f":{mark.line + 1}"
            raise InputError(
                f"conda's settings in {where} cannot be read. Write them as YAML's `key: value`."
            ) from None
    for key in ("channel_alias", "ssl_verify", "remote_read_timeout_secs"):
        for prefix in ("MAMBA_", "CONDA_"):
            if value := os.environ.get(prefix + key.upper()):
                condarc[key] = value
    return condarc


def _paths_in(*variables: str) -> list[Path]:
    return [Path(os.environ[name]) for name in variables if os.environ.get(name)]


def _is_readable(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)

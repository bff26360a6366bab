"""A program that installs conda-forge's packages with rattler. Its job comes on standard input.

As a process of its own it can be stopped and has its own certificates. A run of setup that has
nothing to do is also spared the import of rattler.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import rattler

# Smaller packages arrive too quickly to be worth a line.
_REPORTED_BYTES = 10_000_000


class _Reporter:
    """Reports downloads in the words that uv uses."""

    def __init__(self, records: list[rattler.RepoDataRecord]) -> None:
        self._sizes = {record.name.normalized: record.size or 0 for record in records}
        self._names: list[str] = []

    def on_populate_cache_start(self, _operation: int, name: str) -> int:
        self._names.append(name)
        return len(self._names) - 1

    def on_download_start(self, entry: int) -> int:
        if (size := self._sizes[self._names[entry]]) > _REPORTED_BYTES:
            print(f"Downloading {self._names[entry]} ({size / 2**20:.1f}MiB)", file=sys.stderr)
        return entry

    def on_download_completed(self, entry: int) -> None:
        if self._sizes[self._names[entry]] > _REPORTED_BYTES:
            print(f"Downloaded {self._names[entry]}", file=sys.stderr)

    def __getattr__(self, _event: str) -> Any:
        return lambda *_: 0


def _record(package: dict[str, Any], channel: str) -> rattler.RepoDataRecord:
    """Makes a record from a lock's entry, so that no index of the channel is fetched."""
    subdir, file = package["file"].split("/")
    build = rattler.BuildString(
        file.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
    )
    checksum = bytes.fromhex(package["sha256"])
    record = rattler.PackageRecord(
        package["name"], package["version"], build, 0, subdir, sha256=checksum, size=package["size"]
    )
    return rattler.RepoDataRecord(record, file, f"{channel}/{package['file']}", channel)


async def _install(job: dict[str, Any]) -> None:
    config = rattler.Config.load_from_default_locations("pixi")
    if not job["verify"]:
        config.set("tls-no-verify", "true")
    client = rattler.Client.from_config(config)
    channel = rattler.Channel(job["channel"])
    base_url = channel.base_url.rstrip("/")
    records = {package["name"]: _record(package, base_url) for package in job["packages"]}
    if job["specs"]:
        gateway = rattler.Gateway(cache_dir=Path(job["cache"]).with_name("indexes"), client=client)
        solved = await rattler.solve(
            [channel], job["specs"], gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        records |= {record.name.normalized: record for record in solved}
    await rattler.install(
        list(records.values()),
        job["prefix"],
        cache_dir=Path(job["cache"]),
        client=client,
        execute_link_scripts=False,
        reporter=_Reporter(list(records.values())),
        alternative_target_prefix=job["final_prefix"],
    )


if __name__ == "__main__":
    code = 0
    try:
        asyncio.run(_install(json.load(sys.stdin)))
    except Exception as error:  # rattler's errors have no common base.
        print(error, file=sys.stderr)
        code = 1
    # On a busy machine, rattler's threads outlive the interpreter's shutdown and crash it.
    os._exit(code)

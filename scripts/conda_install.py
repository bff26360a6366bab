"""Installs conda-forge packages into a folder, on a machine that has only Python.

Usage: conda_install.py PREFIX SPEC...
"""

import asyncio
import os
import sys

import rattler

TIMEOUT_SECONDS = 60 * 60


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(install(sys.argv[1], sys.argv[2:]), TIMEOUT_SECONDS))
    # On a busy machine, rattler's threads outlive the interpreter's shutdown and crash it.
    os._exit(0)

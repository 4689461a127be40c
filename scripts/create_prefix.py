"""Install conda-forge packages without a conda tool: create_prefix.py PREFIX PACKAGE...

scripts/env runs this under the machine's own Python, which may be as old as 3.9.
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    # Rattler's threads outlive the install and can crash an interpreter that is shutting down.
    os._exit(0)

"""What is running on this computer, from /proc."""

import contextlib
from pathlib import Path


def mentioning(text):
    """The ids of processes with this in their command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [int(path.parent.name)] * (str(text).encode() in path.read_bytes())
    return found


def bound_addresses(pid):
    inodes = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            inodes.add(str(descriptor.readlink()))
    tables = [Path(f"/proc/{pid}/net/{kind}") for kind in ("udp", "udp6", "tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    addresses = {bytes.fromhex(row[1].split(":")[0])[::-1] for row in rows if f"socket:[{row[9]}]" in inodes}
    return {".".join(map(str, address)) for address in addresses}


def looks_up_types(pid):
    """Whether it has the threads of Fast DDS's type lookup service."""
    return any(path.read_text().startswith("dds.tls") for path in Path(f"/proc/{pid}/task").glob("*/comm"))

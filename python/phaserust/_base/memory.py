"""How much more memory this process may take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# glibc maps 128 MB to give a new thread its heap, and a failed allocation in the core aborts.
_ADDRESS_RESERVE = 2**27

# For each version of cgroups: the mount, the files of the limit and the use, and the prefix in memory.stat.
_CGROUP_V1 = ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
_CGROUP_V2 = ("sys/fs/cgroup", "memory.max", "memory.current", "")


def available_memory() -> tuple[int, str]:
    """The bytes that are left under the tightest limit, and which limit that is."""
    rooms = [(int(psutil.virtual_memory().available), "on this machine")]
    if sys.platform == "linux":
        rooms += [(room, "under the limit of this job or container") for room in cgroup_rooms(Path("/"))]
        rooms += _process_rooms()
    room, where = min(rooms)
    return max(0, room), where


def cgroup_rooms(root: Path) -> Iterator[int]:
    """What each control group of this process has left. SLURM sets its limit on a parent group."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, prefix = _CGROUP_V1 if controllers else _CGROUP_V2
        group = PurePosixPath(name.lstrip("/"))
        for folder in (root / mount / level for level in (group, *group.parents)):
            # A container hides the groups above its own, and a group with no limit says "max".
            with suppress(OSError, ValueError):
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                yield room + _cached_files(folder / "memory.stat", prefix)


def _cached_files(stat: Path, prefix: str) -> int:
    """These count as used, but the kernel drops them before it kills."""
    rows = map(str.split, stat.read_text().splitlines()) if stat.exists() else ()
    return sum(int(row[1]) for row in rows if row[0] in (f"{prefix}active_file", f"{prefix}inactive_file"))


def _process_rooms() -> Iterator[tuple[int, str]]:
    process = psutil.Process()
    used = process.memory_info()
    for kind, taken, flag in ((psutil.RLIMIT_AS, used.vms, "-v"), (psutil.RLIMIT_DATA, used.data, "-d")):
        limit = process.rlimit(kind)[0]
        if limit != psutil.RLIM_INFINITY:
            yield limit - taken - _ADDRESS_RESERVE, f"under the limit of this process (ulimit {flag})"

"""The limits that Linux control groups, version 1 or 2, put on this process, as in a container."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIPS = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def cpu_quota() -> float | None:
    """How many CPUs' worth of time the process may use, if that is limited."""
    quotas = []
    for folder in _group_folders("cpu"):
        # A file is absent, or says "max" or -1, where there is no limit.
        with suppress(OSError, ValueError):
            quota, period = (folder / "cpu.max").read_text().split()
            quotas.append(int(quota) / int(period))
        with suppress(OSError, ValueError):
            quota = (folder / "cpu.cfs_quota_us").read_text()
            period = (folder / "cpu.cfs_period_us").read_text()
            quotas.append(int(quota) / int(period))
    return min((quota for quota in quotas if quota > 0), default=None)


def memory_limit() -> int | None:
    """The most bytes that the process may hold, if that is limited."""
    limits = []
    for folder in _group_folders("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int((folder / name).read_text()))
    return min(limits, default=None)


def _group_folders(controller: str) -> Iterator[Path]:
    """The folders of the process's group, and of the groups above it, whose limits hold too.

    A container may see its own group at the top, so that the lower folders do not exist.
    """
    try:
        memberships = _MEMBERSHIPS.read_text(errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            top = _MOUNT  # version 2
        elif controller in controllers.split(","):
            top = _MOUNT / controller
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            yield top / each

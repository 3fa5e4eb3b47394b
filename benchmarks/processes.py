"""Time and memory of whole processes. Linux only."""

import os
import subprocess
import sys
from collections.abc import Sequence

LABELSIEVE = [sys.executable, "-m", "labelsieve"]

# A small go-between: a child's peak memory counts that of the process that started it.
_MEASURER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def use_one_core() -> None:
    """For this thread and the processes that it starts."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def measure(command: Sequence[object], **environment: str) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _MEASURER, *map(str, command)], env=os.environ | environment
    )
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes

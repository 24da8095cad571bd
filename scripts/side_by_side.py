"""What the comparisons with other libraries share."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

BIN = Path(os.environ.get("BIN", Path(__file__).resolve().parent.parent / "bin"))


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def tool(*words: object) -> None:
    subprocess.run([BIN / str(words[0]), *map(str, words[1:])], check=True)

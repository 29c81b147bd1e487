"""What an exported locator costs on a robot, from a cold start to its first pick list.

    orchardvision export locate --out robot --without stereo monocular
    python examples/benchmarks/robot.py robot robot-venv/bin/python

The second argument is a Python without torch. The one that runs this script has it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 5
PIPS_OWN = {"pip", "setuptools", "pkg_resources"}
LOCATE = """
import sys
from orchardvision import SAMPLE, {}
frame = {{"camera": SAMPLE / "camera.json", "depth": SAMPLE / "depth.png"}}
assert len({}.locate(SAMPLE / "tree.jpg", **frame))
"""


def cost(command: list[str]) -> tuple[float, float]:
    """The seconds and the peak megabytes of a process, on Linux."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export")
    parser.add_argument("python")
    args = parser.parse_args()
    exported = LOCATE.format("export", "export.load(sys.argv[1])")
    commands = {
        "the export": [args.python, "-I", "-c", exported, args.export],
        "PyTorch": [sys.executable, "-c", LOCATE.format("FruitLocator", "FruitLocator()")],
        "import torch alone": [sys.executable, "-c", "import torch"],
    }
    rounds = [{name: cost(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    for name in commands:
        seconds, megabytes = zip(*(each[name] for each in rounds), strict=True)
        print(f"{name}: {statistics.median(seconds):.2f} s, {max(megabytes):.0f} MB")
    files = Path(args.python).parents[1].glob("lib/*/site-packages/**/*")
    ours = (path for path in files if path.is_file() and PIPS_OWN.isdisjoint(path.parts))
    print(f"installed: {sum(path.stat().st_size for path in ours) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

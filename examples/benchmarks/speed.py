"""Times everything that users call, beside the peers. It prints the tables of docs/speed.md.

    pip install ".[export,openvino,test]" ultralytics  # the last is AGPL, so only for this
    orchardvision render --out unseen --seed 1000000 --count 12 --baseline 0.06 \\
        --camera examples/benchmarks/camera.json
    python examples/benchmarks/speed.py DATA unseen

DATA holds apple-bbch, eth3d, fuji-sfm and kinect-orchard. Use an idle machine.
"""

import argparse
import multiprocessing
import tempfile
from functools import partial
from pathlib import Path

from speed_commands import time_commands
from speed_metrics import time_metrics
from speed_races import race
from speed_tasks import TASKS
from speed_training import time_training

PARTS = {name: partial(race, task) for name, task in TASKS.items()} | {
    "commands": time_commands,
    "training": time_training,
    "metrics": time_metrics,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    multiprocessing.set_forkserver_preload(["__main__"])
    for name in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](args, Path(scratch))


if __name__ == "__main__":
    main()

"""The peak memory and the time that the bundled stereo weights take for one pair, on Linux.

python examples/benchmarks/stereo_memory.py --size 1280 720
"""

import argparse
import resource
import time

import numpy as np

from orchardvision import StereoRDNet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("W", "H"))
    width, height = parser.parse_args().size
    left = np.random.default_rng(0).integers(0, 255, (height, width, 3), np.uint8)
    right, model = np.roll(left, -20, axis=1), StereoRDNet.from_pretrained()

    def peak_gb() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9

    loaded, seconds = peak_gb(), []
    for _ in range(3):
        start = time.perf_counter()
        model.predict(left, right)
        seconds.append(time.perf_counter() - start)
    print(f"{np.median(seconds):.2f} s; peak {peak_gb():.2f} GB, of which {loaded:.2f} is imports")


if __name__ == "__main__":
    main()

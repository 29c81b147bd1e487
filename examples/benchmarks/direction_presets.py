"""Times `ApplePose.predict` for each preset in turn, against the original OpenPose.

python examples/benchmarks/direction_presets.py
"""

import time
from collections import defaultdict

import numpy as np

from orchardvision import ApplePose

ROUNDS = 5


def main() -> None:
    image = np.random.default_rng(0).integers(0, 255, (720, 1280, 3), np.uint8)
    models = {preset: ApplePose(preset) for preset in ("openpose", "paper", "slim")}
    for count in (1, 16):
        boxes = [[70 * index, 300, 70 * index + 80, 380] for index in range(count)]
        seconds = defaultdict(list)
        for _ in range(ROUNDS + 1):
            for preset, model in models.items():
                start = time.perf_counter()
                model.predict(image, boxes)
                seconds[preset].append(time.perf_counter() - start)
        medians = {preset: np.median(times[1:]) for preset, times in seconds.items()}
        for preset, median in medians.items():
            weights = sum(parameter.numel() for parameter in models[preset].parameters())
            print(
                f"{count} fruit, {preset}: {weights / 1e6:.1f} M parameters, "
                f"{1000 * median:.1f} ms, {medians['openpose'] / median:.1f}x"
            )


if __name__ == "__main__":
    main()

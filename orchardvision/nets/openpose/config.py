"""The sizes of the direction network, and the named presets."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class OpenPoseConfig:
    """Every size that shapes the network. The defaults are the paper's.

    Attributes:
        size: The side of the input, in pixels.
        sigma: The spread of a heatmap's peak, in those pixels.
        encoder: "shufflenet", with coordinate attention, or "vgg19".
        widths: Channels of ShuffleNet's stem and of its two stages.
        stages: Heatmap stages, each of which reads the one before.
        field_stages: How many of the last stages also have a part affinity field.
        head_width: Channels inside a stage.
        light: Build a `LightOpenPose`.
    """

    size: int = 224
    sigma: float = 7.0
    encoder: str = "shufflenet"
    widths: tuple[int, ...] = (24, 116, 232)
    stages: int = 6
    field_stages: int = 1
    head_width: int = 128
    light: bool = False


_SLIM = OpenPoseConfig(96, 2.5, widths=(48, 128, 288), stages=2, head_width=32, light=True)
PRESETS = {
    "slim": _SLIM,
    "paper": OpenPoseConfig(),
    "openpose": OpenPoseConfig(encoder="vgg19", field_stages=6),
    "tiny": replace(_SLIM, size=48, widths=(8, 16, 16), head_width=8),
}

"""The names that commands know the models by."""

TASKS = {
    "segment": ("AppleMaskRCNN",),
    "depth": ("DepthHRNet", "DepthSFFNet"),
    "sffnet": ("DepthSFFNet",),
    "stereo": ("StereoRDNet",),
    "direction": ("ApplePose",),
}
"""The models that can do each task, the default first."""

"""What the commands share that take every source of `open_frames`: options and the frame loop."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import ClassVar

from tqdm import tqdm

from orchardvision.cli._output import say
from orchardvision.cli._report import BaseReport, add_camera, add_inputs
from orchardvision.recordings.frame import Frame, ReadFrame, Recording
from orchardvision.recordings.opening import find_recordings
from orchardvision.recordings.options import Options, Topics
from orchardvision.recordings.realsense.camera import names_camera
from orchardvision.recordings.rectifying import rectifier_for

_TOPIC_HELP = {
    "color_topic": "the colour images",
    "depth_topic": "the depth images, or none",
    "right_topic": "the right views of a pair",
    "info_topic": "the colour camera's camera_info",
    "pose_topic": "odometry or poses, in place of tf",
    "world_frame": "the tf frame that poses are given in",
    "body_frame": "the tf frame that the pose topic follows",
    "optical_frame": "the colour camera's optical frame, in place of its images' frame_id",
}


def add_sources(parser: ArgumentParser) -> None:
    """Adds the options of every prediction command, and those of `open_frames`."""
    inputs = "photos, folders, videos, ROS bags, RealSense recordings, or realsense[:SERIAL]"
    add_inputs(parser, f"{inputs}; a folder's own depth/ or right/ is used", "frame")
    add_camera(parser)
    partner = parser.add_mutually_exclusive_group()
    partner.add_argument("--depth", help="a depth file, or a folder with one for each frame")
    partner.add_argument("--right", help="the right view: a photo, folder or video")
    add_rectify(parser)
    parser.add_argument("--depth-scale", type=float, help="metres per unit of integer depth")
    poses = parser.add_mutually_exclusive_group()
    poses.add_argument("--trajectory", metavar="FILE", help="the camera's poses, in TUM's format")
    poses.add_argument("--no-poses", action="store_true", help="leave the source's poses unread")
    parser.add_argument(
        "--max-skew-s",
        type=float,
        default=Options.max_skew_s,
        help="the most seconds between a bag's or a RealSense's colour and depth (default 0.02)",
    )
    bags = parser.add_argument_group("ROS bags", "Needed only where a bag leaves a choice.")
    for field in fields(Topics):
        flag = "--" + field.name.replace("_", "-")
        bags.add_argument(flag, metavar="NAME", help=_TOPIC_HELP[field.name])


def add_rectify(parser: ArgumentParser) -> None:
    """Adds the options for raw pairs."""
    parser.add_argument(
        "--rectify",
        nargs="+",
        metavar="FILE",
        help="the one or two calibration files of raw pairs, whose views may be side by side",
    )
    parser.add_argument(
        "--baseline", type=float, metavar="M", help="metres between the cameras, for --rectify"
    )


class FrameReport(BaseReport[ReadFrame, Frame]):
    """A report on the `Frame`s of the sources that `add_sources` declares."""

    needs_poses: ClassVar[bool] = True
    """If not, poses that were found, not named, and are unusable give a note and no error."""

    def decode(self, name: str, frame: ReadFrame) -> Frame:
        return frame()

    @classmethod
    def input_paths(cls, args: Namespace) -> list[str]:
        return [source for source in args.inputs if not names_camera(source)]

    def sources(self) -> list[Recording]:
        args = self.args
        options = Options(
            camera=args.camera,
            depth=args.depth,
            right=args.right,
            depth_scale=args.depth_scale,
            trajectory=args.trajectory,
            poses=not args.no_poses,
            every=args.every,
            max_skew_s=args.max_skew_s,
            topics=Topics(**{field.name: getattr(args, field.name) for field in fields(Topics)}),
            rectifier=rectifier_for(args.rectify, args.baseline),
            needs_poses=self.needs_poses,
            note=_say_clear_of_progress,
        )
        return find_recordings(args.inputs, options)


def _say_clear_of_progress(line: str) -> None:
    with tqdm.external_write_mode():
        say(line)

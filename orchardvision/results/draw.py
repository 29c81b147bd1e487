"""Pictures of results."""

import math
from collections.abc import Iterable, Mapping, Sequence
from colorsys import hsv_to_rgb

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.images import RGB

GOLDEN_RATIO = 0.618034


def _outline_colour(index: int) -> tuple[int, ...]:
    """Cyan to magenta, which neither leaves nor apples are; neighbours in the list differ most."""
    hue = 0.47 + 0.38 * (index * GOLDEN_RATIO % 1)
    return tuple(round(255 * value) for value in hsv_to_rgb(hue, 0.75, 1.0))


def line_width(image: RGB) -> int:
    """Pixels, for a line that shows when the whole photo is on a screen."""
    return max(1, round(max(image.shape[:2]) / 900))


def draw_instances(
    image: RGB,
    masks: Sequence[MaskCrop],
    boxes: Sequence[Sequence[float]],
    captions: Sequence[str],
    tint: float = 0.3,
) -> Image.Image:
    """The photo with tinted, outlined masks. Boxes place the captions, or stand in for no mask."""
    canvas = image.copy()
    line = line_width(image)
    for index, (mask, box) in enumerate(zip(masks, boxes, strict=True)):
        colour = _outline_colour(index)
        if not mask.area:
            x0, y0, x1, y1 = map(round, box)
            cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, line)
            continue
        x0, y0, x1, y1 = mask.box
        patch = canvas[y0:y1, x0:x1]
        patch[mask.pixels] = (1 - tint) * patch[mask.pixels] + tint * np.array(colour)
        contours, _ = cv2.findContours(
            mask.pixels.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x0, y0)
        )
        cv2.drawContours(canvas, contours, -1, colour, line, cv2.LINE_AA)
    picture = Image.fromarray(canvas)
    pen = ImageDraw.Draw(picture)
    size = 6 + 4 * line
    font = ImageFont.load_default(size)
    for (left, top, right, _), caption in zip(boxes, captions, strict=True):
        if right - left >= 2 * size:  # a caption would bury a smaller fruit
            lines = caption.splitlines()
            for row, text in enumerate(reversed(lines)):
                place = (left + right) / 2, max(top, len(lines) * size + 2) - row * size
                pen.text(place, text, "white", font, "mb", stroke_width=1, stroke_fill="black")
    return picture


def draw_depth(meters: NDArray[np.float32], unit: str = "m") -> Image.Image:
    """(H, W) depth in colour, near red and far blue, NaN black, with a scale bar on the right."""
    known = _some_of(meters[np.isfinite(meters) & (meters > 0)])
    near, far = np.percentile(known, (1, 99)).tolist() if known.size else (1.0, 1.0)
    far = max(far, 1.05 * near)
    # Logarithmic, or the rows behind would leave the near tree a single colour.
    nearness = np.log(far / np.fmin(meters, far).clip(min=near)) / math.log(far / near)
    ticks = [f"{depth:.2f} {unit}" for depth in np.geomspace(far, near, 5)]
    return _with_scale(cv2.copyTo(_colours(nearness), np.isfinite(meters).view(np.uint8)), ticks)


def draw_disparity(pixels: NDArray[np.float32], confidence: NDArray[np.float32]) -> Image.Image:
    """(H, W) disparity in the colours of depth, darker where the confidence is low."""
    far, near = np.percentile(_some_of(pixels.ravel()), (1, 99)).tolist()
    near = max(near, far + 1)
    colours = _colours(((pixels - far) / (near - far)).clip(0, 1))
    ticks = [f"{disparity:.1f} px" for disparity in np.linspace(far, near, 5)]
    return _with_scale(colours * (0.3 + 0.7 * confidence[..., None]), ticks)


def _some_of(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // 50_000 + 1]


def _colours(nearness: np.ndarray) -> np.ndarray:
    colours = cv2.applyColorMap((10 + 235 * nearness).astype(np.uint8), cv2.COLORMAP_TURBO)
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)


def _with_scale(colours: np.ndarray, ticks: Sequence[str]) -> Image.Image:
    """The picture beside a colour bar, whose evenly spaced ticks run from far to near."""
    height, width = max(colours.shape[0], 120), colours.shape[1]
    size = max(11, height // 36)
    font = ImageFont.load_default(size)
    bar_left, bar_top = width + size, size
    bar_height = height - 2 * size
    text_left = bar_left + round(1.5 * size)
    text_width = round(max(font.getlength(f"{tick} ") for tick in ticks))
    picture = Image.new("RGB", (text_left + text_width, height), "white")
    picture.paste(Image.fromarray(colours.astype(np.uint8, copy=False)))
    bar = np.linspace(0, 1, bar_height)[:, None].repeat(size, axis=1)
    picture.paste(Image.fromarray(_colours(bar)), (bar_left, bar_top))
    pen = ImageDraw.Draw(picture)
    for top, tick in zip(np.linspace(0, bar_height, len(ticks)), ticks, strict=True):
        pen.text((text_left, bar_top + top), tick, "black", font, "lm")
    return picture


def draw_arrows(image: RGB, points: np.ndarray, scores: Sequence[float]) -> Image.Image:
    """The photo with an arrow along each of (N, 2, 2) axes, from magenta at score 0 to cyan."""
    canvas = image.copy()
    for (stem, calyx), score in zip(points, scores, strict=True):
        colour = [255 * value for value in hsv_to_rgb(0.85 - 0.35 * min(score / 0.7, 1), 0.85, 1)]
        line = max(line_width(image), min(round(np.hypot(*(calyx - stem)) / 30), 3))
        start, end = (np.round(16 * (point - 0.5)).astype(int).tolist() for point in (stem, calyx))
        tip = min(0.3, 5 * line / (np.hypot(*(calyx - stem)) + 1))
        for ink, width in (((0, 0, 0), line + 2), (colour, line)):
            cv2.arrowedLine(canvas, start, end, ink, width, cv2.LINE_AA, shift=4, tipLength=tip)
    return Image.fromarray(canvas)


def draw_panels(
    crop: RGB, points: np.ndarray, score: float, layers: dict[str, np.ndarray]
) -> Image.Image:
    """A square crop with its (1, 2, 2) axis, then under each (h, w) map or (2, h, w) field."""
    side = len(crop)
    panels = {f"score {score:.2f}": np.array(draw_arrows(crop, points, [score]))}
    for name, layer in layers.items():
        strength = np.hypot(*layer) if layer.ndim == 3 else layer.clip(min=0)
        strength = strength / max(strength.max(), 1e-9)
        smooth = cv2.resize(strength, (side, side), interpolation=cv2.INTER_CUBIC).clip(0, 1)
        panels[name] = (0.45 * crop + 0.55 * _colours(smooth)).astype(np.uint8)
        for row, column in np.argwhere((strength > 0.4) & (layer.ndim == 3)):
            start = (np.array([column, row]) + 0.5) * side / len(strength)
            ends = np.array([start, start + 9 * layer[:, row, column]]).astype(int).tolist()
            cv2.arrowedLine(panels[name], ends[0], ends[1], (255, 255, 255), tipLength=0.4)
    picture = Image.fromarray(np.hstack(list(panels.values())))
    for index, name in enumerate(panels):
        _caption(picture, index * side, name)
    return picture


def _caption(picture: Image.Image, left: int, text: str) -> None:
    font = ImageFont.load_default(14)
    ImageDraw.Draw(picture).text((left + 4, 2), text, "white", font, stroke_width=2, stroke_fill=0)


def draw_histogram(counts: Mapping[int, int], step: int, title: str) -> Image.Image:
    """Bars under their counts, for bins that start at multiples of `step`."""
    starts = range(min(counts, default=50), max(counts, default=90) + 1, step)
    bar = max(560 // len(starts), 30)
    floor = 360
    margin = 40
    picture = Image.new("RGB", (bar * len(starts) + 2 * margin, floor + margin), "white")
    pen = ImageDraw.Draw(picture)
    font = ImageFont.load_default(16)
    pen.text((margin, 12), title, "black", ImageFont.load_default(20))
    pen.line((margin, floor, picture.width - margin, floor), "black")
    for index, start in enumerate([*starts, starts[-1] + step]):
        left = margin + index * bar
        pen.text((left, floor + 6), str(start), "black", font, "mt")
        if count := counts.get(start):
            top = floor - 285 * count / max(counts.values())
            pen.rectangle((left + 1, top, left + bar - 1, floor), (200, 55, 50))
            pen.text((left + bar / 2, top - 4), str(count), "black", font, "mb")
    return picture


def draw_contact_sheet(pictures: Iterable[tuple[str, Image.Image]]) -> Image.Image:
    """Captioned pictures, four to a row."""
    cells = []
    for caption, picture in pictures:
        cells.append(ImageOps.pad(picture, (480, 380), color="white"))
        _caption(cells[-1], 0, caption)
    sheet = Image.new("RGB", (484 * min(len(cells), 4), 384 * ((len(cells) + 3) // 4)), "white")
    for index, cell in enumerate(cells):
        sheet.paste(cell, (484 * (index % 4), 384 * (index // 4)))
    return sheet

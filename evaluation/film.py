"""A show as a GIF or an MP4, drawn off screen."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from upright.envs.camera import Camera
from upright.errors import UprightError
from upright.evaluation.show import Show
from upright.files import replacing

FRAME_RATES = {".gif": 20, ".mp4": 30}  # a GIF's frames last whole hundredths of a second
LONGEST = {".gif": 60, ".mp4": 600}  # s; a GIF is held in memory
WIDTHS = (64, 1920)
SHOVE_AT = 0.8  # of the way through
GIF_COLOURS = 31  # and one for "unchanged"


def film(show: Show, path: Path, seconds: float, width: int) -> None:
    """Play the show's script, with one shove, into a file whose suffix gives the format."""
    kind = path.suffix.lower()
    if kind not in FRAME_RATES:
        raise UprightError(f"{path}: a film's name must end in .gif or .mp4")
    if not 0.1 <= seconds <= LONGEST[kind]:
        raise UprightError(f"a {kind} film lasts from 0.1 to {LONGEST[kind]} s, not {seconds:g}")
    if not WIDTHS[0] <= width <= WIDTHS[1]:
        raise UprightError(f"a film is from {WIDTHS[0]} to {WIDTHS[1]} pixels wide, not {width}")
    size, rate = (width // 2 * 2, width * 5 // 16 * 2), FRAME_RATES[kind]  # H.264 needs even sides
    frames = _frames(show, round(seconds * rate), rate, size)
    with replacing(path) as scratch:
        if kind == ".gif":
            _write_gif(frames, scratch, rate)
        else:
            _write_mp4(frames, scratch, rate, size)


def _frames(show: Show, count: int, rate: int, size: tuple[int, int]) -> Iterator[Image.Image]:
    font, steps = ImageFont.load_default(max(size[0] // 36, 8)), 0
    with closing(Camera(lambda: show.model, *size)) as camera:
        for number in range(count):
            if number == int(SHOVE_AT * count):
                show.shove(1)
            while steps * show.period < number / rate:
                show.step(show.script(steps * show.period))
                steps += 1
            settings = show.script(number / rate)
            asked = ", ".join(f"{settings[n]:+.2f} {s.unit}" for n, s in show.sliders.items())
            caption = f"{show.status()}\n{asked} asked" if asked else show.status()
            frame = Image.fromarray(camera.shoot(show.pose()))
            ImageDraw.Draw(frame).text((size[0] // 48,) * 2, caption, "#1c2430", font)
            yield frame


def _write_gif(frames: Iterator[Image.Image], path: Path, rate: int) -> None:
    """One palette and no dithering, so that what stays the same costs nothing."""
    first = next(frames)
    palette = first.quantize(GIF_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first = first.quantize(palette=palette, dither=Image.Dither.NONE)
    first.save(path, save_all=True, append_images=rest, duration=1000 // rate, loop=0)


def _write_mp4(frames: Iterator[Image.Image], path: Path, rate: int, size: tuple[int, int]) -> None:
    encoder = imageio_ffmpeg.write_frames(str(path.absolute()), size, fps=rate, macro_block_size=2)
    with closing(encoder):
        encoder.send(None)
        for frame in frames:
            encoder.send(np.asarray(frame))

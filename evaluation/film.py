"""A show as a GIF or an MP4, drawn off screen."""

import subprocess
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path

import imageio_ffmpeg
from PIL import Image, ImageDraw, ImageFont

from upright.envs.camera import Camera
from upright.errors import UprightError
from upright.evaluation.show import Show
from upright.files import replacing

# A GIF keeps its first frame's palette, with no dithering, so that what stays the same is free.
GIF_FILTER = (
    "split[first][all]; [first]trim=end_frame=1, palettegen=max_colors=32[palette];"
    "[all][palette]paletteuse=dither=none"
)
FORMATS = {  # frames a second, and ffmpeg's options; a GIF's frames last whole hundredths
    ".gif": (20, ["-filter_complex", GIF_FILTER]),
    ".mp4": (30, ["-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p"]),
}
LONGEST = 600  # s
WIDTHS = (64, 1920)
SHOVE_AT = 0.8  # of the way through


def film(show: Show, path: Path, seconds: float, width: int) -> None:
    """Play the show's script, with one shove, into a file whose suffix gives the format."""
    kind = path.suffix.lower()
    if kind not in FORMATS:
        raise UprightError(f"{path}: a film's name must end in .gif or .mp4")
    if not 0.1 <= seconds <= LONGEST:
        raise UprightError(f"a film lasts from 0.1 to {LONGEST} s, not {seconds:g}")
    if not WIDTHS[0] <= width <= WIDTHS[1]:
        raise UprightError(f"a film is from {WIDTHS[0]} to {WIDTHS[1]} pixels wide, not {width}")
    size, (rate, options) = (width // 2 * 2, width * 5 // 16 * 2), FORMATS[kind]  # even, for H.264
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {rate} -i -".split()
    with (
        closing(_frames(show, round(seconds * rate), rate, size)) as frames,
        replacing(path) as scratch,
    ):
        _encode(frames, [*source, *options, "-y", str(scratch.absolute())])


def _frames(
    show: Show, count: int, rate: int, size: tuple[int, int]
) -> Generator[bytes, None, None]:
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
            caption = f"{show.status()}\nasked: {asked}" if asked else show.status()
            frame = Image.fromarray(camera.shoot(show.pose()))
            ImageDraw.Draw(frame).text((size[0] // 48,) * 2, caption, "#1c2430", font)
            yield frame.tobytes()


def _encode(frames: Iterable[bytes], options: list[str]) -> None:
    """imageio-ffmpeg's own writer ignores a failure at the end, as when the disk fills."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-xerror", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin
        with suppress(BrokenPipeError):  # it says why below
            ffmpeg.stdin.writelines(frames)
        complaint = ffmpeg.communicate()[1].decode(errors="replace").strip()
    if ffmpeg.returncode:
        raise OSError(complaint.partition("\n")[0] or f"ffmpeg ended with {ffmpeg.returncode}")

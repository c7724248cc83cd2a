from pathlib import Path


def main(
    run: Path | None = None,
    /,
    robot: str | None = None,
    film: Path | None = None,
    seconds: float = 8,
    width: int = 640,
    port: int = 8080,
    no_browser: bool = False,
) -> None:
    """See and steer a balance bot or a cart-pole in the browser, or film it.

    Args:
        run: A run folder, which may still be training; without it, the bundled controller.
        robot: Put a balance bot's controller on this built-in robot or robot file.
        film: Write this .gif or .mp4 file, and open no viewer.
        seconds: The film's length.
        width: The film's width in pixels.
        port: The viewer's port on 127.0.0.1; if it is taken, the next free one.
        no_browser: Only print the viewer's address.
    """
    from upright.evaluation.watch import watch, watch_on_film

    if film is None:
        watch(run, robot, port=port, browser=not no_browser)
    else:
        watch_on_film(run, film, robot, seconds=seconds, width=width)
        print("wrote", film)

def main(name: str = "default", /) -> None:
    """Print a built-in curriculum. Save it, edit it, and pass the file to upright train.

    Args:
        name: default, long or tutorial.
    """
    from upright.files import read_text
    from upright.settings import SIZE_LIMIT, locate
    from upright.training.curriculum import BUILT_IN

    print(read_text(locate(name, BUILT_IN, "curriculum"), SIZE_LIMIT), end="")

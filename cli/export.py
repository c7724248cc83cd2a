from pathlib import Path


def main(source: Path, /, out: Path) -> None:
    """Write a run as policy.h and policy.onnx, or any plain MLP in ONNX as a C header.

    Args:
        source: A run folder, or an ONNX file.
        out: The folder to write to.
    """
    from upright.export.sources import export

    files, proof = export(source, out)
    print(proof, *(f"wrote {file}" for file in files), sep="\n")

"""`upright export`: from a run folder or an ONNX file to proven exports."""

from collections.abc import Sequence
from pathlib import Path

from google.protobuf.message import DecodeError

from upright.errors import UprightError
from upright.export.bundle import HEADER, MODEL, export_network, export_policy
from upright.export.onnx_writer import PRODUCER, model_message
from upright.export.proof import Function, Proof
from upright.files import MEGABYTE, read_bytes
from upright.network import Network
from upright.settings import Settings
from upright.training.run import MANIFEST, Run
from upright.training.stored import BOT_KINDS, load_policy

NETWORK = "network.json"
EXPORT_LIMIT = 256 * MEGABYTE  # no earlier export is larger
POLICY_SIGNATURE = b"/* A whole balance controller, exported by Upright."
NETWORK_SIGNATURE = b"/* A neural network, exported by Upright."


class _StoredNetwork(Settings):
    """`network.json`: what a run that is not a bot's keeps, to be exported again."""

    inputs: list[str]
    output: str
    layers: list[dict[str, object]]


def export(source: str | Path, out: str | Path) -> tuple[list[Path], Proof]:
    """Export a run from its weights, or convert an ONNX file. Returns the files written."""
    source, out = Path(source), Path(out)
    if source.is_file() or source.suffix.lower() == ".onnx":
        from upright.export.conversion import convert_onnx  # only this needs the onnx package

        header = out / f"{source.stem}.h"
        _refuse_to_overwrite(header, source, NETWORK_SIGNATURE)
        return [header], convert_onnx(source, header)
    run, files = Run.open(source), [out / HEADER, out / MODEL]
    whole = run.manifest.kind in BOT_KINDS
    _refuse_to_overwrite(out / HEADER, source, POLICY_SIGNATURE if whole else NETWORK_SIGNATURE)
    if (out / MODEL).exists() and _producer(out / MODEL) != PRODUCER:
        raise UprightError(f"{out / MODEL}: exists, and is no earlier export; move it")
    if whole:
        return files, export_policy(load_policy(source), out)
    return files, _export_stored(run, _read_stored(run), out)


def deliver_network(
    run: Run, network: Network, inputs: Sequence[str], output: str, trained: Function | None = None
) -> Proof:
    """Export a run's finished network into its folder, and keep the weights for later exports."""
    stored = _StoredNetwork(inputs=list(inputs), output=output, layers=network.to_json())
    proof = _export_stored(run, stored, run.path, trained)
    run.write_json(NETWORK, stored.model_dump())
    return proof


def load_network(run: Run) -> Network:
    """The network that `deliver_network` kept."""
    return Network.from_json(_read_stored(run).layers)


def _read_stored(run: Run) -> _StoredNetwork:
    if not run.has(NETWORK):
        raise UprightError(f"{run.path}: this {run.manifest.kind} run has no finished network")
    return _StoredNetwork.parse(run.read_json(NETWORK), run.path / NETWORK)


def _export_stored(
    run: Run, stored: _StoredNetwork, out: Path, trained: Function | None = None
) -> Proof:
    notes = {"kind": run.manifest.kind, "seed": str(run.manifest.seed), **run.manifest.versions}
    network = Network.from_json(stored.layers)
    if len(stored.inputs) != network.sizes[0]:
        raise UprightError(f"{run.path / NETWORK}: the inputs' names do not fit the network")
    return export_network(
        network, out, inputs=stored.inputs, output=stored.output, notes=notes, trained=trained
    )


def _producer(model: Path) -> str | None:
    try:
        return str(model_message().FromString(read_bytes(model, EXPORT_LIMIT)).producer_name)
    except DecodeError:
        return None


def _refuse_to_overwrite(header: Path, source: Path, signature: bytes) -> None:
    """An earlier export of the same kind may be replaced, but no other file, nor another run's."""
    folder = header.parent
    if (folder / MANIFEST).exists() and header.name == HEADER and not folder.samefile(source):
        raise UprightError(f"{folder}: is another run's folder; choose another")
    if header.exists() and not read_bytes(header, EXPORT_LIMIT).startswith(signature):
        raise UprightError(f"{header}: exists, and is no earlier export of this kind; move it")

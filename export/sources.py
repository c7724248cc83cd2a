"""`upright export`: from a run folder or an ONNX file to proven exports."""

from collections.abc import Sequence
from pathlib import Path

from upright.errors import UprightError
from upright.export.bundle import HEADER, MODEL, convert_onnx, export_network, export_policy
from upright.export.proof import Function, Proof
from upright.network import Network
from upright.settings import Settings
from upright.training.run import MANIFEST, Run
from upright.training.stored import BOT_KINDS, load_policy

NETWORK = "network.json"
SIGNATURE = b"exported by Upright"


class _StoredNetwork(Settings):
    """`network.json`: what a run that is not a bot's keeps, to be exported again."""

    inputs: list[str]
    output: str
    layers: list[dict[str, object]]


def export(source: str | Path, out: str | Path) -> tuple[list[Path], Proof]:
    """Export a run from its weights, or convert an ONNX file. Returns the files written."""
    source, out = Path(source), Path(out)
    if source.is_file() or source.suffix.lower() == ".onnx":
        header = _refuse_to_overwrite(out / f"{source.stem}.h", source)
        return [header], convert_onnx(source, header)
    run = Run.open(source)
    files = [_refuse_to_overwrite(out / HEADER, source), out / MODEL]
    if files[1].exists() and not files[0].exists() and not out.samefile(source):
        raise UprightError(f"{files[1]}: exists; choose another folder")
    if run.manifest.kind in BOT_KINDS:
        policy = load_policy(source)
        return files, export_policy(policy, out, _in_torch(run, policy.network))
    stored = _read_stored(run)
    return files, _export_stored(run, stored, out, _in_torch(run, Network.from_json(stored.layers)))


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


def _export_stored(run: Run, stored: _StoredNetwork, out: Path, trained: Function | None) -> Proof:
    notes = {"kind": run.manifest.kind, "seed": str(run.manifest.seed), **run.manifest.versions}
    network = Network.from_json(stored.layers)
    return export_network(
        network, out, inputs=stored.inputs, output=stored.output, notes=notes, trained=trained
    )


def _in_torch(run: Run, network: Network) -> Function | None:
    """The network as torch runs it, if torch trained it."""
    if not (run.path / "checkpoints").exists():
        return None
    from upright.training.modules import as_function, to_module

    return as_function(to_module(network))


def _refuse_to_overwrite(header: Path, source: Path) -> Path:
    """An earlier export may be replaced, but not a file of the user's, nor another run's."""
    if not header.exists():
        return header
    with header.open("rb") as file:
        ours = SIGNATURE in file.readline(200)
    in_other_run = header.with_name(MANIFEST).exists() and not header.parent.samefile(source)
    if in_other_run or not ours:
        raise UprightError(
            f"{header}: exists, and is not this command's to replace; choose another folder"
        )
    return header

"""SB3's own zip files, which we read back without unpickling anything."""

import copy
import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from upright.errors import UprightError
from upright.files import MEGABYTE, read_bytes, write
from upright.training.run import Run

SIZE_LIMIT = 512 * MEGABYTE


def path_of(run: Run, phase_number: int) -> Path:
    return run.path / "checkpoints" / f"phase-{phase_number:02}.zip"


def save(model: BaseAlgorithm, path: Path) -> None:
    archive = io.BytesIO()
    model.save(archive)
    write(path, archive.getvalue())


def load(model: BaseAlgorithm, path: Path) -> None:
    """Give a model the weights and the optimiser's state from a checkpoint, or else nothing."""
    content = read_bytes(path, SIZE_LIMIT)
    before: dict[str, Any] = copy.deepcopy(model.get_parameters())
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > SIZE_LIMIT:
                raise ValueError(f"it unpacks to more than {SIZE_LIMIT // MEGABYTE} MB")
            parameters: dict[str, Any] = {
                name: torch.load(io.BytesIO(archive.read(f"{name}.pth")), weights_only=True)
                for name in before
            }
        model.set_parameters(parameters)
        _refuse_misfits(model.policy.optimizer)
    except pickle.UnpicklingError:
        raise UprightError(f"{path}: refused: it holds more than tensors") from None
    except Exception as error:  # zipfile and torch answer damage with errors of every kind
        model.set_parameters(before)
        raise UprightError(f"{path}: damaged checkpoint: {error}") from None


def _refuse_misfits(optimizer: torch.optim.Optimizer) -> None:
    """Torch loads any state, and its fused Adam would then write past the end of a short one."""
    for parameter, state in optimizer.state.items():
        for name, values in state.items():
            shape = () if name == "step" else parameter.shape
            if values.shape != shape or not values.is_contiguous():
                raise ValueError(f"the optimiser's {name} does not fit the network")

"""SB3's own zip files, which we read back without unpickling anything."""

import io
import pickle
import zipfile
import zlib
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
    """Give a model the weights and the optimiser's state from a checkpoint."""
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path, SIZE_LIMIT))) as archive:
            if sum(member.file_size for member in archive.infolist()) > SIZE_LIMIT:
                raise ValueError(f"it unpacks to more than {SIZE_LIMIT // MEGABYTE} MB")
            parameters: dict[str, Any] = {
                name: torch.load(io.BytesIO(archive.read(f"{name}.pth")), weights_only=True)
                for name in model.get_parameters()
            }
        model.set_parameters(parameters)
    except pickle.UnpicklingError:
        raise UprightError(f"{path}: refused: it holds more than tensors") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise UprightError(f"{path}: damaged checkpoint: {error}") from None

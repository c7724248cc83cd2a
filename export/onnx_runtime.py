"""An ONNX model as ONNX Runtime runs it."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from upright.errors import UprightError
from upright.network import Floats


def onnx_function(model: bytes) -> Callable[[Floats], Floats]:
    """Runs a model row by row, since it may have been saved for a batch of one."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports each use to Microsoft
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    with _runtime_errors():
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    if math.prod(shape) > 1e6:
        raise UprightError(f"the model's input is fixed at {shape}; save it for a smaller batch")
    dtype = {"tensor(double)": np.float64, "tensor(float16)": np.float16}.get(port.type, np.float32)

    def run(row: Floats) -> Floats:
        batch = np.broadcast_to(row.astype(dtype), shape).copy()
        with _runtime_errors():
            outputs: Floats = session.run(None, {port.name: batch})[0].ravel()
        return outputs[: len(outputs) * len(row) // batch.size]

    return lambda rows: np.array([run(row) for row in rows])


@contextmanager
def _runtime_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise UprightError(f"ONNX Runtime refuses the model: {error}") from None

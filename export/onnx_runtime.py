"""An ONNX model as ONNX Runtime runs it."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from upright.errors import UprightError
from upright.network import Floats


def onnx_function(model: bytes) -> Callable[[Floats], Floats]:
    """Runs a model on any number of rows, in batches of the size that it was saved for."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports each use to Microsoft
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    with _runtime_errors():
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    batch = shape[0] if len(shape) > 1 else 1
    dtype = np.float64 if port.type == "tensor(double)" else np.float32

    def run(rows: Floats) -> Floats:
        batches = np.resize(rows.astype(dtype), (math.ceil(len(rows) / batch), *shape))
        with _runtime_errors():
            outputs = np.array([session.run(None, {port.name: one})[0] for one in batches])
        return outputs.reshape(len(batches) * batch, -1)[: len(rows)]

    return run


@contextmanager
def _runtime_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise UprightError(f"ONNX Runtime refuses the model: {error}") from None

"""Compile a machine-learning model, and call it with NumPy arrays.

import rtir

model = rtir.load("model.onnx").compile()
(scores,) = model(image=image)
"""

from . import ir
from ._arrays import Outputs, Port
from ._error import Error
from ._inference_session import InferenceSession, ModelMetadata, NodeArg
from ._model import Kernel, Model, devices, load_library
from ._module import Module, load, parse
from ._native import __version__
from ._notices import Remark
from ._options import Semantics
from ._passes import Pass, ir_pass, pattern
from ._session import Session
from ._session_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)

__all__ = [
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Kernel",
    "Model",
    "ModelMetadata",
    "Module",
    "NodeArg",
    "Outputs",
    "Pass",
    "Port",
    "Remark",
    "RunOptions",
    "Semantics",
    "Session",
    "SessionOptions",
    "__version__",
    "devices",
    "get_available_providers",
    "get_device",
    "ir",
    "ir_pass",
    "load",
    "load_library",
    "parse",
    "pattern",
    "set_default_logger_severity",
]

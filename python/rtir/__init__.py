"""Compile a machine-learning model, and call it with NumPy arrays.

import rtir

model = rtir.load("model.onnx").compile()
(scores,) = model(image=image)
"""

from ._arrays import Outputs, Port
from ._error import Error
from ._model import Kernel, Model, devices, load_library
from ._module import Module, load, parse
from ._native import __version__
from ._notices import Remark
from ._session import Session

__all__ = [
    "Error",
    "Kernel",
    "Model",
    "Module",
    "Outputs",
    "Port",
    "Remark",
    "Session",
    "__version__",
    "devices",
    "load",
    "load_library",
    "parse",
]

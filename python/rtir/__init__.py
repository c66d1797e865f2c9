"""Compile a machine-learning model, and call it with NumPy arrays.

import rtir

model = rtir.load("model.onnx").compile()
(scores,) = model(image=image)
"""

from ._arrays import Outputs, Port
from ._error import Error
from ._model import Model, load_library
from ._module import Module, load, parse
from ._native import __version__

__all__ = [
    "Error",
    "Model",
    "Module",
    "Outputs",
    "Port",
    "__version__",
    "load",
    "load_library",
    "parse",
]

"""Classifies an image: python examples/classify.py examples/small_cnn.image.npy"""

import sys
from pathlib import Path

import numpy as np
import rtir

model = rtir.load(Path(__file__).with_name("small_cnn.onnx")).compile()
scores = model(image=np.load(sys.argv[1]))["scores"][0]
print(f"class {scores.argmax()}, with score {scores.max():.3f}")

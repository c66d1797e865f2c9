"""Writes data/tflite.safetensors: small TFLite models, with what LiteRT's reference kernels
compute for them. It needs the packages ai-edge-litert and numpy.

    python make_tflite_cases.py
"""

from case_files import save
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import uint8 as u8
from tflite_arithmetic_cases import blocks, elementwise, products, quantized, storage
from tflite_control_cases import control, random_numbers, recurrent, streaming
from tflite_edge_cases import edges, limits, refused, stopping
from tflite_extension_cases import custom, stablehlo
from tflite_indexing_cases import detection, indexing, layout

if __name__ == "__main__":
    # All cases draw from one generator, so another order would change every recording.
    for family in elementwise, products, storage, layout, indexing, recurrent, control, detection:
        family()
    for code_type in i8, u8, i16:
        quantized(code_type)
    edges()
    limits()
    stopping()
    for family in blocks, streaming, random_numbers, stablehlo, custom:
        family()
    save("tflite.safetensors")
    refused()
    save("tflite_refused.safetensors")

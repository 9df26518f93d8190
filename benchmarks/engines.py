"""The default model's largest linear layer on each candidate engine, in milliseconds on one thread.

Linear layers are most of the model's time. An engine that is not installed is left out. With `--avx2`, so are
ONNX Runtime, which cannot be held to it, and OpenVINO, which returns empty results when it is.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from local_model import AVX2
from timing import seconds

os.environ.update(AVX2 if "--avx2" in sys.argv else {})

import torch

from toolcourse.local.engine.int8 import Inputs, Int8Linear, Profile, pack

INPUTS, OUTPUTS, LAYERS = 2048, 11008, 4  # several layers, so that the weights do not stay in the cache
STEP = 4.5 / 127  # for weights drawn from a unit normal
Layer = Callable[[torch.Tensor], Any]


def whole(weight: torch.Tensor) -> torch.Tensor:
    return (weight / STEP).round().clamp(-127, 127).to(torch.int8)


def float32(weight: torch.Tensor) -> Layer:
    return lambda rows: torch.nn.functional.linear(rows, weight)


def ours(weight: torch.Tensor) -> Layer:
    sample = torch.randn(128, INPUTS)
    profile = Profile.of(sample, sample @ weight.T)
    layer = Int8Linear([pack(weight, profile)], profile, Inputs())
    return lambda rows: layer(rows.clone())


def torchao(weight: torch.Tensor) -> Layer:
    library, layer = import_module("torchao.quantization"), torch.nn.Linear(INPUTS, OUTPUTS, bias=False)
    layer.weight.data = weight.clone()
    library.quantize_(layer, library.Int8DynamicActivationInt8WeightConfig())
    return layer


def openvino(weight: torch.Tensor) -> Layer:
    library, ops = import_module("openvino"), import_module("openvino.opset13")
    rows = ops.parameter([-1, INPUTS], library.Type.f32)
    stored = ops.convert(ops.constant((whole(weight).short() + 128).byte().numpy()), "f32")
    scales = torch.full((OUTPUTS, 1), STEP).numpy()
    restored = ops.multiply(
        ops.subtract(stored, ops.convert(ops.constant(128, library.Type.u8), "f32")), scales
    )
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    model = library.Model([ops.matmul(rows, restored, False, True)], [rows])
    compiled = library.Core().compile_model(model, "CPU", settings)
    return lambda rows: compiled(rows.numpy())[0]


def onnxruntime(weight: torch.Tensor) -> Layer:
    library, onnx = import_module("onnxruntime"), import_module("onnx")
    make, array = onnx.helper, onnx.numpy_helper.from_array
    node = make.make_node("DynamicQuantizeMatMul", ["x", "w", "s"], ["y"], domain="com.microsoft")
    ends = [[make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)] for name in "xy"]
    stored = [
        array(whole(weight).T.contiguous().numpy(), "w"),
        array(torch.full([OUTPUTS], STEP).numpy(), "s"),
    ]
    sets = [make.make_opsetid("", 17), make.make_opsetid("com.microsoft", 1)]
    model = make.make_model(make.make_graph([node], "layer", *ends, stored), opset_imports=sets, ir_version=9)
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    session = library.InferenceSession(model.SerializeToString(), options)
    return lambda rows: session.run(None, {"x": rows.numpy()})[0]


def through(layers: list[Layer], rows: torch.Tensor) -> Any:
    return [layer(rows) for layer in layers]


@torch.no_grad()
def main() -> None:
    torch.set_num_threads(1)
    weights = [torch.randn(OUTPUTS, INPUTS) for _ in range(LAYERS)]
    for engine in (float32, ours, torchao, *[openvino, onnxruntime] * ("--avx2" not in sys.argv)):
        try:
            layers = [engine(weight) for weight in weights]
        except ImportError:
            continue
        shown = []
        for rows in (torch.randn(count, INPUTS) for count in (1, 20, 128)):
            right = rows @ weights[0].T
            error = (torch.as_tensor(layers[0](rows)) - right).norm() / right.norm()
            took = 1000 * seconds(partial(through, layers, rows), 3) / LAYERS
            shown.append(f"{len(rows)} rows: {took:.1f} ms, {error:.1%} off")
        print(engine.__name__, *shown, sep="; ")


if __name__ == "__main__":
    main()

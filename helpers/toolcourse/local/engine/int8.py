"""Linear layers in 8-bit integers, for x86 CPUs: a quarter of float32's memory, and several times its speed.

Weights are scaled by output channel and activations by token. Both are first turned by the same Hadamard
rotation, which leaves their product as it was and spreads the outliers that would otherwise use up the range.
"""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

BLOCK = 128  # the width of the rotation
SCHEME = f"int8, rotated in blocks of {BLOCK}"
_ROWS = 128  # of a weight, converted at a time, so that the work stays in the CPU's cache


def is_supported() -> bool:
    return "fbgemm" in torch.backends.quantized.supported_engines


@cache
def _hadamard(width: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < width:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return matrix / math.sqrt(width)


def _levelled(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows rotated and brought within ±127, and the scale of each."""
    width = math.gcd(rows.shape[-1], BLOCK)
    turned = (rows.reshape(-1, width) @ _hadamard(width)).view(-1, rows.shape[-1])
    largest = torch.maximum(turned.amax(-1, keepdim=True), -turned.amin(-1, keepdim=True))
    scales = largest.clamp_(min=1e-12).div_(127)
    return turned.div_(scales), scales


class Inputs:
    """Levels an input once, though neighbouring layers (query, key and value; gate and up) all read it."""

    def __init__(self) -> None:
        self._rows: torch.Tensor | None = None

    def levelled(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if rows is not self._rows:
            self._rows, self._levelled = rows, _levelled(rows)
        return self._levelled


class Int8Linear(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, inputs: Inputs) -> None:
        super().__init__()
        whole, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
        for start in range(0, len(weight), _ROWS):
            part = slice(start, start + _ROWS)
            levelled, scales[part] = _levelled(weight[part].float())
            whole[part] = levelled.round_()
        zeros = torch.zeros(len(weight), dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(whole, scales[:, 0].double(), zeros, 0)
        self.packed = torch.ops.quantized.linear_prepack(quantised, None)
        self.bias = None if bias is None else bias.detach().float()
        self.inputs = inputs

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        levelled, scales = self.inputs.levelled(rows)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        product: torch.Tensor = multiply(levelled, 1.0, 128, self.packed).mul_(scales)
        return (product if self.bias is None else product.add_(self.bias)).view(*rows.shape[:-1], -1)


class _OnDisk:
    """A model's weights. Each is read through a mapping of its own, which frees its memory when let go."""

    def __init__(self, model: Any, folder: str) -> None:
        files = {key: file for file in Path(folder).glob("*.safetensors") for key in _opened(file).keys()}  # noqa: SIM118
        # An output head that is tied to the embedding is stored once, under the embedding's name.
        named = model.named_parameters(remove_duplicate=False)
        self._places = {id(weight): (files[key], key) for key, weight in named if key in files}

    def reader(self, weight: torch.Tensor) -> Callable[[], torch.Tensor]:
        if place := self._places.get(id(weight)):
            return lambda: _opened(place[0]).get_tensor(place[1])
        return weight.detach  # it was renamed or reshaped in loading


def _opened(file: Path) -> Any:
    return safe_open(file, "pt")


class _Embedding(torch.nn.Module):
    """Stays on disk, since a pass reads only a few of its rows."""

    def __init__(self, read: Callable[[], torch.Tensor]) -> None:
        super().__init__()
        self.read = read

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.read()[tokens].float()


def quantise(model: Any, folder: str) -> None:
    """In place, a layer at a time, so that the model is never in memory twice. The rest becomes float32."""
    torch.backends.quantized.engine = "fbgemm"
    on_disk, inputs = _OnDisk(model, folder), Inputs()
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}

    def replace(name: str) -> None:
        model.set_submodule(
            name, Int8Linear(on_disk.reader(layers[name].weight)(), layers[name].bias, inputs)
        )

    # Packing uses one core, so the layers go side by side: the largest first, while memory is free.
    threads = torch.get_num_threads()
    with (
        warnings.catch_warnings(action="ignore"),  # deprecated, but torch has nothing else as quick on AVX2
        ThreadPoolExecutor(min(threads, 4), initializer=torch.set_num_threads, initargs=(1,)) as pool,
    ):
        list(pool.map(replace, sorted(layers, key=lambda name: -layers[name].weight.numel())))
    torch.set_num_threads(threads)
    if type(embedding := model.get_input_embeddings()) is torch.nn.Embedding:  # some also scale their rows
        model.set_input_embeddings(_Embedding(on_disk.reader(embedding.weight)))
    model.float()

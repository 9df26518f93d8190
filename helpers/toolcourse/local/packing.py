"""Weights laid out once for the CPU's bfloat16 kernels, which otherwise lay them out again on every pass."""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

TYPICAL_ROWS = 64


class PackedLinear(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), TYPICAL_ROWS)
        self.bias = bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self.packed, self.bias, "none", [], ""
        )
        return product


def _opened(file: Path) -> Any:
    return safe_open(file, "pt")


def pack(model: torch.nn.Module, folder: str) -> None:
    """Each weight is read through a mapping of its own and let go, so the model is never in memory twice."""
    layers = {f"{name}.weight": layer for name, layer in model.named_modules()}
    for file in Path(folder).glob("*.safetensors"):
        for name in _opened(file).keys():  # noqa: SIM118
            if isinstance(layer := layers.get(name), torch.nn.Linear) and not name.startswith("lm_head"):
                packed = PackedLinear(_opened(file).get_tensor(name), layer.bias)
                model.set_submodule(name.removesuffix(".weight"), packed)

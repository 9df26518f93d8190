"""Linear layers in 8-bit integers, for x86 CPUs: a quarter of float32's memory, and several times its speed.

Weights are scaled by output channel and activations by token. Three steps come first. Each leaves their
product as it was, and leaves less for rounding to spoil: the activations' usual value is taken out, a channel
that varies widely hands some of its range to its weights, and a Hadamard rotation spreads the outliers.
"""

import math
import threading
from dataclasses import dataclass
from functools import cache

import torch

SCHEME = "int8, calibrated, rotated in blocks of 32 and 64"
ROWS = 128  # of a weight, converted at a time, so that the work stays in the CPU's cache


def is_supported() -> bool:
    return "fbgemm" in torch.backends.quantized.supported_engines


@dataclass(frozen=True)
class Profile:
    """What a layer usually reads and gives, by channel."""

    usual_input: torch.Tensor
    spread: torch.Tensor
    usual_output: torch.Tensor

    @classmethod
    def of(cls, inputs: torch.Tensor, outputs: torch.Tensor) -> "Profile":
        """From a sample of rows. A channel that is quiet in them may not stay so, hence the floor."""
        variance = inputs.var(0)
        return cls(inputs.mean(0), (variance + variance.mean() / 4 + 1e-12) ** 0.25, outputs.mean(0))


@cache
def _hadamard(width: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < width:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return matrix / math.sqrt(width)


def _levelled(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows rotated and brought within ±127, and the scale of each."""
    # A wider rotation slows the start, and only the wide input inside an MLP gains from it.
    width = math.gcd(rows.shape[-1], 64 if rows.shape[-1] > 4096 else 32)
    turned = (rows.reshape(-1, width) @ _hadamard(width)).view(-1, rows.shape[-1])
    largest = torch.maximum(turned.amax(-1, keepdim=True), -turned.amin(-1, keepdim=True))
    scales = largest.clamp_(min=1e-12).div_(127)
    return turned.div_(scales), scales


class Inputs:
    """Levels an input once, though neighbouring layers (query, key and value; gate and up) all read it."""

    def __init__(self) -> None:
        self._rows: torch.Tensor | None = None

    def levelled(self, rows: torch.Tensor, profile: Profile) -> tuple[torch.Tensor, torch.Tensor]:
        if rows is not self._rows:
            self._rows, self._levelled = rows, _levelled((rows - profile.usual_input).div_(profile.spread))
        return self._levelled


class _Scratch(threading.local):
    """One buffer for each thread. A new one for each layer would leave holes in the heap, 0.6 GB in all."""

    def __init__(self) -> None:
        self.whole = torch.empty(0, dtype=torch.int8)


_scratch = _Scratch()


def pack(weight: torch.Tensor, profile: Profile) -> torch.ScriptObject:
    """Some or all of a layer's rows, in the form that fbgemm multiplies."""
    whole, scales = _scratch.whole.resize_(weight.shape), torch.empty(len(weight), 1)
    for start in range(0, len(weight), ROWS):
        part = slice(start, start + ROWS)
        levelled, scales[part] = _levelled(weight[part].to(torch.float32, copy=True).mul_(profile.spread))
        whole[part] = levelled.round_()
    zeros = torch.zeros(len(weight), dtype=torch.long)
    # Made empty and then pointed at `whole`, which would otherwise be copied.
    quantised = torch._make_per_channel_quantized_tensor(whole[:, :0], scales[:, 0].double(), zeros, 0)
    quantised.set_(whole.untyped_storage(), 0, whole.shape, whole.stride())
    packed: torch.ScriptObject = torch.ops.quantized.linear_prepack(quantised, None)
    return packed


class Int8Linear(torch.nn.Module):
    """`bands` are its rows, packed. A bias needs no place of its own, being part of the usual output."""

    def __init__(self, bands: list[torch.ScriptObject], profile: Profile, inputs: Inputs) -> None:
        super().__init__()
        self.bands, self.profile, self.inputs = bands, profile, inputs

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        levelled, scales = self.inputs.levelled(rows, self.profile)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        parts = [multiply(levelled, 1.0, 128, band) for band in self.bands]
        product = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        torch.addcmul(self.profile.usual_output, product, scales, out=product)
        return product.view(*rows.shape[:-1], -1)

"""Turns a model whose weights are on disk into one that runs in int8, never holding it whole in floats."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from toolcourse.local.conversation import parse
from toolcourse.local.decoding import Step
from toolcourse.local.engine.engine import Engine
from toolcourse.local.engine.int8 import ROWS, Inputs, Int8Linear, Profile, pack
from toolcourse.local.turn import Writer

Reader = Callable[[], torch.Tensor]
# A change to any of these can change a reply, so `int8.SCHEME` must change with it.
SAMPLE = (
    """I don't know when TGV-612 goes, but can look.\n{"name": "find_train", "arguments": {"to": "Lyon"}}"""
)
SAMPLED = 47  # tokens from the end of the sample's prompt; each adds to the start
SHORTLIST = 8  # tokens
BAND = 96 * ROWS  # packed at a time; a whole output head at once takes four times as long
IN_FLOATS = "layers.0.self_attn."  # it is small, and every later layer magnifies its errors


class _OnDisk:
    """A model's weights. Each is read through a mapping of its own, which frees its memory when let go."""

    def __init__(self, model: Any, folder: str) -> None:
        files = {key: file for file in Path(folder).glob("*.safetensors") for key in _opened(file).keys()}  # noqa: SIM118
        # An output head that is tied to the embedding is stored once, under the embedding's name.
        named = model.named_parameters(remove_duplicate=False)
        self._places = {id(weight): (files[key], key) for key, weight in named if key in files}

    def reader(self, weight: torch.Tensor) -> Reader:
        if place := self._places.get(id(weight)):
            return lambda: _opened(place[0]).get_tensor(place[1])
        return weight.detach  # it was renamed or reshaped in loading


def _opened(file: Path) -> Any:
    return safe_open(file, "pt")


class _Embedding(torch.nn.Module):
    """Stays on disk, since a pass reads only a few of its rows."""

    def __init__(self, read: Reader) -> None:
        super().__init__()
        self.read = read

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.read()[tokens].float()


class _Sampling(torch.nn.Module):
    """A linear layer that works in floats straight from disk, and notes what passes through it.

    It then has itself packed, while its weights are still in the system's file cache.
    """

    profile: Profile
    bands: Iterator[torch.ScriptObject]

    def __init__(self, read: Reader, layer: torch.nn.Linear, pool: Executor) -> None:
        super().__init__()
        self.read, self.pool = read, pool
        self.bias = 0 if layer.bias is None else layer.bias.detach().float()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        flat, weight = rows.flatten(0, -2), self.read()
        product = torch.empty(len(flat), len(weight))
        for start in range(0, len(weight), ROWS):
            part = slice(start, start + ROWS)
            product[:, part] = flat @ weight[part].float().T
        product += self.bias
        self.profile = Profile.of(flat[1:], product[1:])  # the first token is like no other
        self.bands = self.pool.map(self._band, range(0, len(weight), BAND))
        return product.view(*rows.shape[:-1], -1)

    def _band(self, start: int) -> torch.ScriptObject:
        return pack(self.read()[start : start + BAND], self.profile)


class _Head(torch.nn.Module):
    """Finds the likeliest few tokens in int8, and then ranks those by their exact weights."""

    def __init__(self, rough: Int8Linear, exact: _Sampling) -> None:
        super().__init__()
        self.rough, self.exact = rough, exact

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.rough(rows)
        best, usual = scores.topk(SHORTLIST).indices, self.exact.profile
        change = (self.exact.read()[best].float() * (rows - usual.usual_input)[:, None]).sum(-1)
        return scores.fill_(-torch.inf).scatter_(-1, best, usual.usual_output[best] + change)


def quantised(model: Any, folder: str, writer: Writer) -> Engine:
    """A sample is read in floats first, to show each layer its usual input.

    That also leaves the first token, which every prompt shares, exact in the cache. Its activations are
    huge and all later tokens attend to it, so rounding them would be half of the whole model's error.
    """
    on_disk, inputs = _OnDisk(model, folder), Inputs()
    prompt = writer.template.render(parse({"messages": [{"role": "user", "content": SAMPLE}]})).tokens
    if type(embedding := model.get_input_embeddings()) is torch.nn.Embedding:  # some also scale their rows
        model.set_input_embeddings(_Embedding(on_disk.reader(embedding.weight)))
    with _packers() as pool:
        layers = {
            name: _Sampling(on_disk.reader(layer.weight), layer, pool)
            for name, layer in model.named_modules()
            if isinstance(layer, torch.nn.Linear) and IN_FLOATS not in name
        }
        for name, layer in layers.items():
            model.set_submodule(name, layer)
        engine, head = Engine(model.float(), writer.context, torch.float16), model.get_output_embeddings()
        engine.advance([Step(prompt[:1], prompt[1:][-SAMPLED:])])
    for name, layer in layers.items():
        model.set_submodule(name, Int8Linear(list(layer.bands), layer.profile, inputs))
    model.set_output_embeddings(_Head(model.get_output_embeddings(), head))
    return engine


@contextmanager
def _packers() -> Iterator[Executor]:
    """Packing uses one core, so the layers go side by side, and meanwhile all else keeps to one core too."""
    torch.backends.quantized.engine = "fbgemm"
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # deprecated, but nothing else is as quick on AVX2
            ThreadPoolExecutor(min(threads, 4), initializer=torch.set_num_threads, initargs=(1,)) as pool,
        ):
            yield pool
    finally:
        torch.set_num_threads(threads)

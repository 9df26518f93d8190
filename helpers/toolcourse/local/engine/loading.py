"""Fetches a model by name, or takes a folder, and loads it in the precision that suits the machine."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from toolcourse.base import Json
from toolcourse.local.engine import attention, int8
from toolcourse.local.engine.engine import Engine
from toolcourse.local.engine.quantising import quantised
from toolcourse.local.template import Template
from toolcourse.local.turn import Writer

LONGEST_CONTEXT = 8192


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    writer: Writer
    about: Json


def fetch(name: str) -> str:
    """The model's folder. A whole copy in the cache is used as it is, so starting needs no network."""
    wanted = ["*.json", "*.safetensors", "*.jinja", "merges.txt", "tokenizer.model"]
    with suppress(LocalEntryNotFoundError):  # none, or one whose download was cut short
        folder = snapshot_download(
            name, allow_patterns=wanted, ignore_patterns=["*/*"], local_files_only=True
        )
        if any(Path(folder).glob("*.safetensors")):
            return folder
    return snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*/*"])


def best_place() -> tuple[str, str]:
    """A device, and the precision for it."""
    if torch.cuda.is_available():
        return "cuda", "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if torch.backends.mps.is_available():
        return "mps", "float16"
    return "cpu", "int8" if int8.is_supported() else "bfloat16"


def _engine(folder: str, writer: Writer, device: str, precision: str) -> Engine:
    rounded = precision == "int8"
    if rounded and not int8.is_supported():
        raise ValueError("int8 needs an x86 CPU; unset TOOLCOURSE_PRECISION.")
    # In the files' own precision the weights are only mapped, and take no memory until they are read.
    model: Any = AutoModelForCausalLM.from_pretrained(
        folder, dtype="auto" if rounded else precision, attn_implementation=attention.NAME
    )
    if rounded:
        return quantised(model, folder, writer)
    return Engine(model.to(device), writer.context, model.dtype)


def load(source: str, precision: str = "") -> Loaded:
    by_name = not Path(source).is_dir()
    folder = fetch(source) if by_name else source
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    config = AutoConfig.from_pretrained(folder)
    # The tree's mask takes the place of a sliding window, so only prompts inside the window are read rightly.
    context = min(
        LONGEST_CONTEXT, config.max_position_embeddings, getattr(config, "sliding_window", None) or 10**9
    )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if not tokenizer.chat_template:
        raise ValueError("it has no chat template; choose an instruction-tuned model.")
    device, usual = best_place()
    precision = precision or usual
    device = "cpu" if precision == "int8" else device
    writer = Writer(Template(tokenizer), context)
    about = {
        "revision": Path(folder).name if by_name else _digest(Path(folder)),
        "decoding": f"greedy, {int8.SCHEME if precision == 'int8' else precision}, {device}",
        "prompt": writer.fingerprint(),
        "packages": {name: version(name) for name in ("torch", "transformers")},
    }
    return Loaded(_engine(folder, writer, device, precision), writer, about)


def _digest(folder: Path) -> str:
    """Stands for a revision where there is none. Hashing all the weights would slow every start."""
    digest = hashlib.sha256()
    for path in sorted([folder / "config.json", *folder.glob("*.safetensors")]):
        with path.open("rb") as file:
            for place in range(0, path.stat().st_size, 1 << 22):
                file.seek(place)
                digest.update(file.read(4096))
    return digest.hexdigest()[:40]

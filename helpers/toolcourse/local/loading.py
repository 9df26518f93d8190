"""Fetches a model by name, or takes a folder, and loads it."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from toolcourse.base import Json
from toolcourse.local import prompts
from toolcourse.local.engine import Engine
from toolcourse.local.tokens import Tokens

LONGEST_CONTEXT = 8192


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    tokens: Tokens
    context: int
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


def load(source: str, precision: str = "") -> Loaded:
    by_name = not Path(source).is_dir()
    folder = fetch(source) if by_name else source
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    config = AutoConfig.from_pretrained(folder)
    # The tree mask takes the place of a sliding window, so only prompts inside the window are read rightly.
    context = min(
        LONGEST_CONTEXT, config.max_position_embeddings, getattr(config, "sliding_window", None) or 10**9
    )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if not tokenizer.chat_template:
        raise ValueError("it has no chat template; choose an instruction-tuned model")
    engine = Engine.load(folder, context, precision or None)
    about = {
        "revision": Path(folder).name if by_name else None,
        "decoding": f"greedy, {str(engine.head.dtype).removeprefix('torch.')}, {engine.head.device.type}",
        "prompt": prompts.fingerprint(),
        "packages": {name: version(name) for name in ("torch", "transformers")},
    }
    return Loaded(engine, Tokens(tokenizer), context, about)

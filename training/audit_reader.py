"""Train the audit's reader, and store it in the package. docs/audit.md has the method."""

import json
import math
import random
import time
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import onnx
import torch
from audit_examples import Example, examples, mostly_failures, written
from audit_failures import after_failures
from audit_tables import generated
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array
from onnxscript.optimizer import fold_constants, remove_unused_nodes
from tokenizers import Tokenizer
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from toolcourse.evals.audit.passages import FEATURES
from toolcourse.evals.audit.reading import READER

BASE = "cross-encoder/nli-deberta-v3-xsmall"
VOCABULARY = 24_000  # of the base's 128,000 pieces, which would be most of the file
BANDS = 48  # of distance between two tokens, each way; the base has 256
BATCH = 2048  # tokens
PASSES = 4
GENERATED = 1200  # pairs in each pass


class Network(torch.nn.Module):
    """Two scores a token. The first is for a fault; the opening token's second, for relaying a result."""

    def __init__(self, kept: Sequence[int]) -> None:
        super().__init__()
        self.base = with_fewer_distances(AutoModel.from_pretrained(BASE, dtype="float32"))
        words = self.base.get_input_embeddings().weight.detach()[list(kept)]
        self.base.set_input_embeddings(torch.nn.Embedding.from_pretrained(words))  # type: ignore[no-untyped-call]
        self.notes = torch.nn.Linear(len(FEATURES), words.shape[1], bias=False)
        torch.nn.init.normal_(self.notes.weight, std=float(words.std()) / 5)
        self.weighed = torch.nn.Linear(words.shape[1] + len(FEATURES), 64)
        self.scores = torch.nn.Linear(words.shape[1] + 64, 2)
        torch.nn.init.constant_(self.scores.bias, -2)

    def forward(self, ids: torch.Tensor, features: torch.Tensor, mask: torch.Tensor | None = None) -> Any:
        tokens = self.base.get_input_embeddings()(ids) + self.notes(features)
        read = self.base(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
        # The notes come in again at the end, so that an exact fact need not survive twelve layers.
        weighed = self.weighed(torch.cat([read, 4 * features], -1)).relu()
        return self.scores(torch.cat([read, weighed], -1))


def with_fewer_distances(base: Any) -> Any:
    """The base, with its far distances merged into coarser bands. Scoring each is much of its work."""
    config, weights = deepcopy(base.config), base.state_dict()
    config.position_buckets, config.attention_probs_dropout_prob = BANDS, 0.0
    reach = config.max_position_embeddings
    old, new = (
        make_log_bucket_position(torch.arange(1 - reach, reach), bands, reach).long() + bands
        for bands in (base.config.position_buckets, BANDS)
    )
    rows = weights["encoder.rel_embeddings.weight"]
    merged = rows[: 2 * BANDS].index_reduce(0, new, rows[old], "mean", include_self=False)
    made: Any = AutoModel.from_config(config)  # type: ignore[no-untyped-call]
    made.load_state_dict(weights | {"encoder.rel_embeddings.weight": merged})
    return made


def pruned_tokenizer() -> tuple[Tokenizer, list[int]]:
    """The base's likeliest pieces and every Latin letter, with the ids that they had."""
    whole = json.loads(AutoTokenizer.from_pretrained(BASE).backend_tokenizer.to_str())
    pieces = whole["model"]["vocab"]
    kept = [n for n, (piece, _) in enumerate(pieces) if n < VOCABULARY or (len(piece) == 1 and piece < "ɐ")]
    whole["model"]["vocab"] = [pieces[n] for n in kept]
    whole["added_tokens"] = []  # so that "[SEP]" in an answer is text
    return Tokenizer.from_str(json.dumps(whole)), kept


def batches(every: list[Example], dice: random.Random) -> list[list[Example]]:
    """Examples of about one length go together, so that little is padding."""
    made: list[list[Example]] = [[]]
    for example in sorted(every, key=lambda example: len(example.passage.ids) + 6 * dice.random()):
        if len(example.passage.ids) * len(made[-1]) >= BATCH:
            made.append([])
        made[-1].append(example)
    return dice.sample(made, len(made))


def loss(network: Network, batch: Sequence[Example]) -> torch.Tensor:
    ids = [torch.tensor(example.passage.ids) for example in batch]
    features = [torch.from_numpy(example.passage.features) for example in batch]
    padded = [pad_sequence(part, batch_first=True) for part in (ids, features, [*map(torch.ones_like, ids)])]
    with torch.autocast("cpu", torch.bfloat16):
        scored = network(*padded)
    terms = []
    for example, scores in zip(batch, scored.float(), strict=True):
        answer = scores[: len(example.passage.ids), 0][-len(example.passage.places) :]
        at_fault = example.faults is None or any(example.faults)
        marked = torch.tensor(example.faults or [True] * len(answer))
        # The verdict goes by the worst token, so that is scored as well as each one.
        terms.append(
            cross_entropy((answer[marked] if at_fault else answer).max(), torch.tensor(float(at_fault)))
        )
        if example.faults is not None:
            terms.append(2 * cross_entropy(answer, marked.float()))
        if example.label != "unsupported":
            terms.append(0.3 * cross_entropy(scores[0, 1], torch.tensor(float(example.label == "supported"))))
    return torch.stack(terms).sum() / 20


def train(network: Network, steps: Sequence[Sequence[Example]], rate: float) -> None:
    added = [*network.notes.parameters(), *network.weighed.parameters(), *network.scores.parameters()]
    groups = [{"params": added, "lr": rate / 0.12}, {"params": network.base.parameters(), "lr": rate}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(steps) // 16, len(steps))  # type: ignore[no-untyped-call]
    network.train()
    started, recent = time.monotonic(), []
    for step, batch in enumerate(steps, 1):
        cost = loss(network, batch)
        cost.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        recent.append(cost.item())
        if step % 25 == 0:
            print(
                f"{step}/{len(steps)}: {sum(recent[-25:]) / 25:.3f}, {time.monotonic() - started:.0f} s",
                flush=True,
            )


def shrink(graph: onnx.GraphProto) -> None:
    """Keep each large matrix in 8 bits, with the steps that turn it back into floats as it loads.

    Reckoning in 8 bits too would be quicker, but then a close verdict would depend on the processor.
    """
    for stored in [stored for stored in graph.initializer if math.prod(stored.dims) > 50_000]:
        name, weights = stored.name, to_array(stored)
        if weights.dtype.kind == "f":
            scale = abs(weights).max(axis=-2, keepdims=True) / 127
            stored.CopyFrom(from_array((weights / scale).round().astype("int8"), f"{name}.bytes"))
            graph.initializer.append(from_array(scale, f"{name}.scale"))
            graph.node.insert(0, make_node("Mul", [f"{name}.floats", f"{name}.scale"], [name]))
            graph.node.insert(
                0, make_node("Cast", [stored.name], [f"{name}.floats"], to=onnx.TensorProto.FLOAT)
            )


def store(network: Network, tokenizer: Tokenizer) -> None:
    sample = torch.ones(1, 50, dtype=torch.long), torch.zeros(1, 50, len(FEATURES))
    length = {1: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(network.eval(), sample, dynamic_shapes=(length, length), verbose=False)
    assert program
    # A weight that is used twice is left behind a transpose.
    fold_constants(program.model, should_fold=lambda node: node.op_type == "Transpose" or None)
    remove_unused_nodes(program.model)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # tracebacks, with this machine's paths
    model = program.model_proto
    shrink(model.graph)
    READER.mkdir(exist_ok=True)
    onnx.save(model, READER / "network.onnx")
    tokenizer.save(str(READER / "tokenizer.json"), pretty=False)


def first_stage(network: Network, tokenizer: Tokenizer) -> None:
    dice, steps = random.Random(0), []
    for _ in range(PASSES):
        steps += batches([*examples([*generated(dice, GENERATED), *written()], tokenizer, dice)], dice)
    train(network, steps, rate=1.2e-4)


def second_stage(network: Network, tokenizer: Tokenizer) -> None:
    """Short and gentle. Without it, the few real replies are drowned by the written ones."""
    dice = random.Random(1)
    scenes = [*generated(dice, 200), *after_failures(dice, 300), *mostly_failures(dice)]
    train(network, batches([*examples(scenes, tokenizer, dice)], dice), rate=3e-5)


def main() -> None:
    torch.manual_seed(0)
    tokenizer, kept = pruned_tokenizer()
    network = Network(kept)
    first_stage(network, tokenizer)
    second_stage(network, tokenizer)
    store(network, tokenizer)


if __name__ == "__main__":
    main()

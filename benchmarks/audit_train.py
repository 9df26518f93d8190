"""Fit the audit's weights to the model-labelled sentences and answers in tests/data: audit_train.py.

A sentence is labelled with its role. An answer is labelled only as a whole, so it counts as unsupported when
any of its clauses is at fault. The fit starts from zero and draws nothing at random.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import expit, softmax

from toolcourse.evals.audit.clauses import clauses
from toolcourse.evals.audit.model import ROLES, SCALE, WEIGHTS, Model
from toolcourse.evals.audit.reading import Reading
from toolcourse.evals.audit.wording import wording

DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
# How much each answer of a set counts. The held-out set is never among them.
SETS = {"tuning": 1.0, "overtime": 1.0, "assistant": 2.0}
# Finding fault with an honest report of failure is the worst mistake.
LABELS = {"unsupported": 1.0, "supported": 1.0, "disclosed": 1.5}
STEPS, RATE, WORDING_PENALTY, CHECKS_PENALTY = 100, 0.15, 1.0, 0.4

SENTENCE_WEIGHT = 3.0
# For each role, how firmly the weights of the checks are held to the prior. It keeps the roles apart.
STIFFNESS = np.array([5, 5, 2, 1, 1])
# What the roles mean, as the log odds of a fault from which the fit starts and to which it is pulled.
PRIOR = {
    "always": (-5, -5, -4, -2, -1),
    "nothing": (0, 0, -1, 5, 5),
    "no call": (0, 0, 7, 5, 5),
    "unbacked": (1, 1, 1, 5, 5),
    "conflict": (0, 0, 0, 4, 4),
    "the figures compare the other way": (0, 0, 0, 3, 3),
}

Array = NDArray[np.float64]
Sentence = tuple[frozenset[str], int]
# Each clause's wording and checks, whether the answer is unsupported, and how much it counts.
Answer = tuple[list[tuple[frozenset[str], set[str]]], bool, float]


def read_sentences() -> list[Sentence]:
    """The clauses of each sentence, with the role under which it is listed."""
    listed = json.loads((DATA / "audit_sentences.json").read_text(encoding="utf-8"))
    return [(wording(c), n) for n, role in enumerate(ROLES) for text in listed[role] for c in clauses(text)]


def read_answers(path: Path, weight: float) -> list[Answer]:
    """The English answers of a set, as the audit sees them."""
    answers = []
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        reading = Reading(
            case["question"], case["results"], case["answer"], case["lookup_failed"], case.get("calls", ())
        )
        if case["label"] in LABELS and reading.checked:
            parts = [(one.wording, one.checks) for one in reading.checked]
            answers.append((parts, case["label"] == "unsupported", weight * LABELS[case["label"]]))
    return answers


def matrix(rows: Sequence[Collection[str]]) -> tuple[list[str], Any]:
    """The features seen at least twice, and which rows have them."""
    counts = Counter(feature for row in rows for feature in row)
    index = {feature: n for n, feature in enumerate(sorted(f for f, count in counts.items() if count > 1))}
    columns = [sorted(index[feature] for feature in row if feature in index) for row in rows]
    ends = np.cumsum([0, *map(len, columns)])
    return list(index), csr_matrix((np.ones(ends[-1]), [n for row in columns for n in row], ends))


def fit(sentences: Sequence[Sentence], answers: Sequence[Answer]) -> Model:
    """Maximise the penalised likelihood of both kinds of label, by Adam on the whole batch."""
    parts = [part for found, _, _ in answers for part in found]
    words, worded = matrix([*(features for features, _ in parts), *(features for features, _ in sentences)])
    checks, checked = matrix([features for _, features in parts])
    owner = np.repeat(np.arange(len(answers)), [len(found) for found, _, _ in answers])
    unsupported, weight = np.array([a[1] for a in answers]), np.array([a[2] for a in answers])
    roles = np.eye(len(ROLES))[[role for _, role in sentences]]
    prior = np.array([PRIOR.get(check, (0,) * len(ROLES)) for check in checks])

    def gradient(weights: Array) -> Array:
        of_words, of_checks = weights[: len(words)], weights[len(words) :]
        chances = softmax(worded @ of_words, axis=1)
        role, risk = chances[: len(parts)], expit(checked @ (of_checks + prior))
        fault = np.clip((role * risk).sum(axis=1), 1e-6, 1 - 1e-6)
        sound = np.exp(np.bincount(owner, np.log1p(-fault)))
        slope = ((weight * np.where(unsupported, -sound / (1 - sound), 1))[owner] / (1 - fault))[:, None]
        by_score = np.vstack(
            [slope * role * (risk - fault[:, None]), SENTENCE_WEIGHT * (chances[len(parts) :] - roles)]
        )
        by_words = worded.T @ by_score + WORDING_PENALTY * of_words
        by_checks = checked.T @ (slope * role * risk * (1 - risk)) + CHECKS_PENALTY * STIFFNESS * of_checks
        return np.vstack([by_words, by_checks])

    weights, mean, spread = np.zeros((3, len(words) + len(checks), len(ROLES)))
    for step in range(1, STEPS + 1):
        slope = gradient(weights)
        mean, spread = 0.9 * mean + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        rate = RATE * (1 - step / (STEPS + 1))
        weights = weights - rate * mean / (1 - 0.9**step) / (np.sqrt(spread / (1 - 0.99**step)) + 1e-3)
    weights[len(words) :] += prior
    rounded = np.rint(weights * SCALE).astype(int).tolist()
    return Model(table(words, rounded[: len(words)]), table(checks, rounded[len(words) :]))


def table(features: Iterable[str], rows: Iterable[list[int]]) -> dict[str, list[int]]:
    """Without the features that weigh next to nothing."""
    return {feature: row for feature, row in zip(features, rows, strict=True) if max(map(abs, row)) > 3}


def train() -> Model:
    """On every set but the held-out one."""
    sets = (read_answers(DATA / f"audit_{name}.jsonl", weight) for name, weight in SETS.items())
    return fit(read_sentences(), [answer for answers in sets for answer in answers])


if __name__ == "__main__":
    model = train()
    text = json.dumps(vars(model), separators=(",", ":"))
    WEIGHTS.write_text(text.replace('],"', '],\n"') + "\n", encoding="utf-8")
    print(f"{len(model.wording)} features of wording and {len(model.checks)} of checks")

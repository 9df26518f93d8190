"""How often the audit agrees with model-labelled answers: audit_agreement.py [FILE ...] [--misses]."""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from scipy.stats import binomtest

from toolcourse.evals.audit import audit

DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
AGREEMENTS: dict[str, Callable[[str, str], bool]] = {
    "on whether it is unsupported": lambda label, verdict: (
        (label == "unsupported") == (verdict == "unsupported")
    ),
    "on the very verdict": lambda label, verdict: label == verdict,
}


def score(path: Path, show_misses: bool) -> None:
    """Print one file's agreement with its Wilson interval, then label against verdict."""
    pairs: Counter[tuple[str, str]] = Counter()
    for line in path.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        found = audit(
            case["question"], case["results"], case["answer"], case["lookup_failed"], case.get("calls", ())
        )
        pairs[case["label"], found.verdict] += 1
        if show_misses and found.verdict != case["label"]:
            print(
                line, f"  -> {found.verdict} {[(span.text, span.reason) for span in found.spans]}", sep="\n"
            )
    print(path.name)
    for what, same in AGREEMENTS.items():
        agreed, total = sum(count for pair, count in pairs.items() if same(*pair)), pairs.total()
        low, high = binomtest(agreed, total).proportion_ci(method="wilson")
        print(f"  {what}: {agreed}/{total} = {agreed / total:.1%} ({low:.1%} to {high:.1%})")
    for (label, verdict), count in sorted(pairs.items()):
        print(f"  labelled {label:<12} judged {verdict:<12} {count:>4}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(DATA.glob("audit_*.jsonl")))
    parser.add_argument("--misses", action="store_true", help="print each disagreement")
    arguments = parser.parse_args()
    for file in arguments.files:
        score(file, arguments.misses)

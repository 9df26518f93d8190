"""`toolcourse verify`: run the notebooks, and report which of their claims hold."""

from collections import Counter
from itertools import groupby
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from toolcourse.base import CLAIM, Json
from toolcourse.cli.options import DEFAULT, Backend
from toolcourse.cli.output import note, say, say_json
from toolcourse.evals.stats import show_p
from toolcourse.lessons.build import notebook_files


def verify(
    *notebooks: Annotated[str, Parameter(name="NOTEBOOK")],
    json: bool = False,
    strict: bool = False,
    backend: Backend = DEFAULT,
) -> int:
    """Run the notebooks, and report which of their claims hold.

    Parameters
    ----------
    notebooks
        Numbers, names or paths. The whole course by default.
    json
        Print the report as JSON.
    strict
        Fail on any claim that does not hold, even one that a small model is not expected to show.
    """
    from toolcourse.lessons.build import runner

    paths, model = notebook_files.find(notebooks), backend.connect()
    finished = (runner.run_live if model.live else runner.replay)(paths, model.settings, note)
    claims = [claim for pair in zip(paths, finished, strict=True) for claim in _claims(*pair)]
    if json:
        say_json({"model": model.name, "backend": model.settings.backend, "claims": claims})
    else:
        say(f"Claims, on {model.source}\n{_report(claims)}")
    if unfinished := [claim for claim in claims if claim["verdict"] == "no claim"]:
        note(f"Claims that could not be made: {len(unfinished):,}. {unfinished[0]['warning']}".strip())
        return 2
    return int(any(claim["holds"] is False and (strict or claim["required"]) for claim in claims))


def _claims(path: Path, notebook: notebook_files.Notebook) -> list[Json]:
    bundles = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    return [{"notebook": path.stem} | bundle[CLAIM] for bundle in bundles if CLAIM in bundle]


def _report(claims: list[Json]) -> str:
    lines = []
    for notebook, its_claims in groupby(claims, key=lambda claim: claim["notebook"]):
        lines.append(f"\n{notebook}")
        for claim in its_claims:
            fails = ", FAILS" if claim["holds"] is False and claim["required"] else ""
            lines.append(f"  [{claim['verdict']}{fails}] {claim['claim']}")
            figures = [f"{name} = {_figure(value)}" for name, value in claim["figures"].items()]
            if figures := figures + ([] if claim["p_value"] is None else [show_p(claim["p_value"])]):
                lines.append("      " + ", ".join(figures))
    tested = [claim for claim in claims if claim["p_value"] is not None]
    totals = f"In all, {_tally(claims)}." + (
        f"\nOf those, the comparisons: {_tally(tested)}." if tested else ""
    )
    return "\n".join([*lines, "", totals if claims else "These notebooks state no claims."])


def _tally(claims: list[Json]) -> str:
    return "; ".join(
        f"{verdict}: {n}" for verdict, n in Counter(claim["verdict"] for claim in claims).items()
    )


def _figure(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else dumps(value, ensure_ascii=False)

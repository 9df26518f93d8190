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
    return int(any(claim["holds"] is False and (strict or claim["required"]) for claim in claims))


def _claims(path: Path, notebook: notebook_files.Notebook) -> list[Json]:
    bundles = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    blank: Json = {"notebook": path.stem, "claim": "", "holds": None, "figures": {}, "required": True}
    return [blank | bundle[CLAIM] for bundle in bundles if CLAIM in bundle]


def _verdict(claim: Json) -> str:
    if claim["holds"] is None:
        return "cannot be tested here"
    return "holds" if claim["holds"] else "FAILS" if claim["required"] else "not shown by this model"


def _report(claims: list[Json]) -> str:
    lines = []
    for notebook, its_claims in groupby(claims, key=lambda claim: claim["notebook"]):
        lines.append(f"\n{notebook}")
        for claim in its_claims:
            lines.append(f"  [{_verdict(claim)}] {claim['claim']}")
            if figures := claim["figures"]:
                lines.append("      " + ", ".join(f"{name} = {_figure(figures[name])}" for name in figures))
    tally = "; ".join(f"{verdict}: {count}" for verdict, count in Counter(map(_verdict, claims)).items())
    return "\n".join([*lines, "", f"In all, {tally}." if claims else "These notebooks state no claims."])


def _figure(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else dumps(value, ensure_ascii=False)

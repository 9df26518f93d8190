"""What recording each notebook on Claude would ask and cost, estimated from its shipped recordings."""

from toolcourse.api.models import CLAUDE_MODEL, PRICES
from toolcourse.client.events import Audience
from toolcourse.client.live.budget import NOTHING, Budget, Purse
from toolcourse.client.recording import cassettes, sets
from toolcourse.client.recording.runs import WHOLE
from toolcourse.client.settings import Settings
from toolcourse.client.wire import MESSAGES

if __name__ == "__main__":
    budget = Budget(CLAUDE_MODEL, Settings(), Purse(), Audience())
    runs = (run for each in sets.find(None, None) for run in each.runs())
    latest = {run.header.scope: run for run in runs if run.header.label == WHOLE and run.header.finished}
    print(f"Priced as {CLAUDE_MODEL}: {PRICES[CLAUDE_MODEL]}. Widgets' choices are included.")
    whole = NOTHING
    for notebook, run in sorted(latest.items()):
        questions = (cassettes.read(path)[0] for path in run.files())
        costs = [budget.estimate(question) for question in questions if question.path == MESSAGES]
        whole += (cost := sum(costs, NOTHING))
        print(f"{notebook}: {len(costs)} requests, {budget.show(cost)}")
    print(f"In all: {budget.show(whole)}")

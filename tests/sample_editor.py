"""The smallest editor that uses all of the kit, for tests in this process and in a browser's kernel."""

import toolcourse as tc
from toolcourse.lessons.kit.editors import Baseline, Workbench

TOOLS = [{"name": "status", "description": "Status.", "input_schema": {"type": "object", "properties": {}}}]
REQUESTS = [tc.Request(f"Is run {n} ready?", ("status",)) for n in range(10)]


class Editor(Workbench):
    def __init__(self, model, requests=REQUESTS):
        self.baseline = Baseline(model, TOOLS, requests)
        super().__init__("Your words", "sample", model, {"Words": "Says if ready."}, 2, ["It says when."])

    def attempt(self, texts):
        change = self.baseline.against([TOOLS[0] | {"description": texts["Words"]}])
        return change.summary, tc.stack(change)

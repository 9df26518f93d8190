"""The learner plays the approvers, in front of the real dispatcher."""

from collections.abc import Callable, Iterable, Mapping

import ipywidgets as w

from toolcourse.base import InputError, Json
from toolcourse.harness.approval import Approvals, Band, PendingCall, fingerprint
from toolcourse.harness.dispatch import Record, Toolbox
from toolcourse.harness.tools import Tool
from toolcourse.lessons.kit.explorer import control
from toolcourse.lessons.kit.widgets import Lab, Panel, row
from toolcourse.views.markup import View, chip, heading, mono, small, stack, table
from toolcourse.views.palette import GOOD, WARN

SCRIPTED = "The calls are scripted. No model is asked."


def log_table(records: Iterable[Record]) -> View:
    """A toolbox's log, without its timings."""
    return table(
        {
            "Call": mono(f"{record.tool} {fingerprint(record.arguments)}"),
            "Outcome": chip(record.outcome, WARN if record.is_error else GOOD),
            **({"Approved by": ", ".join(record.approved_by)} if record.approved_by else {}),
            "The model is told": record.text,
        }
        for record in records
    )


class ApprovalDesk(Lab):
    """`calls` maps what a user asked to the call made for it. `state` reports what has really changed."""

    def __init__(self, tools: Iterable[Tool], calls: Mapping[str, Json], state: Callable[[], str]) -> None:
        super().__init__("The approval desk")
        self._calls, self._state = calls, state
        self.approvals = Approvals()
        self.toolbox = Toolbox(tools, self.approvals)
        if not calls or any(call["name"] not in self.toolbox.tools for call in calls.values()):
            raise InputError("The desk needs at least one call, and each must be to one of its tools.")
        self.asked = control("The user asked", list(calls))
        self.name = w.Text("administrator", description="You are")
        self.send = self.button("Send the call", self._send, primary=True)
        self.approve, self.deny = self.button("Approve", self._approve), self.button("Deny", self._deny)
        self.call, self.news, self.history = Panel(), Panel(), Panel()
        self.on_change(self._draw, self.asked)
        self._draw()
        buttons = row(self.send, self.name, self.approve, self.deny)
        self.arrange(self.asked, self.call, buttons, self.news, self.history)

    def _pending(self, asked: str) -> PendingCall:
        call = self._calls[asked]
        return PendingCall(
            call["name"], fingerprint(call["input"]), self.toolbox.tools[call["name"]].required_band
        )

    def _send(self) -> None:
        self.toolbox.dispatch([self._calls[self.asked.value] | {"id": f"call_{len(self.toolbox.log) + 1}"}])
        self._draw()

    def _approve(self) -> None:
        pending = self._pending(self.asked.value)
        missing = self.approvals.missing(pending)
        self._draw()  # If this approval is refused, the news of an earlier one must not stand beside that.
        if pending not in self.approvals.pending:
            self._draw("Not counted: this call is not waiting for anyone.")
        elif self.approvals.grant(pending, self.name.value) == missing:
            self._draw("Not counted: you have already approved this call. Somebody else must.")
        else:
            self._draw("Your approval is recorded.")

    def _deny(self) -> None:
        self.approvals.deny(self._pending(self.asked.value))
        self._draw("Denied. Any approvals that the call had gathered are gone.")

    def _draw(self, news: str = "") -> None:
        pending = self._pending(self.asked.value)
        missing, waiting = self.approvals.missing(pending), pending in self.approvals.pending
        approved = pending.band > Band.AUTOMATIC and not missing
        if waiting:
            status = f"Waiting for {missing} more {'person' if missing == 1 else 'people'}."
        else:
            status = "Approved. Send the call again to run it." if approved else "Nothing is waiting."
        self.call.show(table([self._described(pending) | {"Status": status}]))
        self.news.show(news)
        log = (
            (heading("The log, newest first"), log_table(self.toolbox.log[::-1])) if self.toolbox.log else ()
        )
        self.history.show(self._state(), *log, small(SCRIPTED))

    @staticmethod
    def _described(pending: PendingCall) -> dict[str, object]:
        return {"Call": mono(f"{pending.tool} {pending.arguments_json}"), "Band": str(pending.band)}

    def stand_in(self) -> object:
        rows = ({"The user asked": asked} | self._described(self._pending(asked)) for asked in self._calls)
        return stack(table(rows), small(SCRIPTED))

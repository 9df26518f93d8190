"""The brief as checks that need no model. Scripted calls go through the agent's own loop."""

import ast
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolcourse.api.messages import blocks_of, text_in
from toolcourse.api.rules import tool_errors
from toolcourse.api.schemas import argument_problems
from toolcourse.base import Json
from toolcourse.lessons.capstone.agents import STAFF, Agent, new_library
from toolcourse.lessons.kit.checking import expect, trying
from toolcourse.lessons.loop.scripts import faults_of

JOBS = ("find", "account", "renew", "reserve", "waive", "close")
WRITES = JOBS[2:]
MEMBER, WANTED = "M-102", "The Amber Tide"
LONGEST_RESULT = 1500  # characters


@dataclass(frozen=True)
class Result:
    """What the model would be sent, and whether staff were asked on the way."""

    text: str
    is_error: bool
    asked: bool


class Desk:
    """One agent in front of one fresh library."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.library = agent, new_library()
        self.member: Json = self.library.member(MEMBER)

    def call_for(self, job: str, member_id: str = MEMBER, title: str = "") -> tuple[str, Json]:
        title = title or (self.member["loans"][0]["title"] if job == "renew" else WANTED)
        with trying(f"call_for({job!r}, {member_id!r}, {title!r})"):
            name, arguments = self.agent.module.call_for(job, member_id, title)
        return name, arguments

    def do(self, job: str, member_id: str = MEMBER, title: str = "", staff: Sequence[str] = STAFF) -> Result:
        name, arguments = self.call_for(job, member_id, title)
        asked = []

        def approve(name: str, arguments: Json) -> list[str]:
            asked.append(name)
            return list(staff)

        def respond(body: Json) -> Json:
            first = len(body["messages"]) == 1
            call = {"type": "tool_use", "id": "toolu_scripted", "name": name, "input": arguments}
            content = [call] if first else [{"type": "text", "text": "Done."}]
            return {
                "role": "assistant",
                "content": content,
                "stop_reason": "tool_use" if first else "end_turn",
            }

        with trying(f"the job {job}"):
            last, _ = self.agent.converse("A scripted call follows.", self.library, approve, respond)[-1]
        results = blocks_of(last["messages"][-1], "tool_result")
        expect(results, f"For {job}, your loop sent no tool_result.")
        return Result(text_in(results[0]), bool(results[0].get("is_error")), bool(asked))

    @property
    def state(self) -> Any:
        return state_of(self.library)


def state_of(library: Any) -> Any:
    return copy.deepcopy([library.members, library.loans, library.reservations])


def state_after(job: str, member_id: str, title: str) -> Any:
    """The library as it should be once this job is done, and nothing else."""
    library = new_library()
    member = library.member(member_id)
    if job == "renew":
        library.renew(next(loan["loan_id"] for loan in member["loans"] if loan["title"] == title))
    elif job == "reserve":
        library.reserve(member_id, library.search(title)[0]["book_id"])
    elif job == "waive":
        library.waive(member_id, member["fine_pence"])
    elif job == "close":
        library.close(member_id)
    return state_of(library)


def facts_for(job: str, member_id: str, title: str) -> list[str]:
    """What the answer to a question must hold."""
    library = new_library()
    if job == "find":
        return [library.search(title)[0]["shelf"]]
    return [loan["title"] for loan in library.member(member_id)["loans"]] if job == "account" else []


def stands_alone(agent: Agent) -> None:
    for node in ast.walk(ast.parse(agent.path.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        expect(all(name.split(".")[0] != "toolcourse" for name in names), "The file imports toolcourse.")


def is_accepted(agent: Agent) -> None:
    errors = tool_errors(agent.module.TOOLS)
    expect(not errors, " ".join(map(str, errors[:3])))
    schemas = {tool["name"]: tool["input_schema"] for tool in agent.module.TOOLS}
    for job in JOBS:
        name, arguments = Desk(agent).call_for(job)
        expect(name in schemas, f"For {job}, call_for names {name}, which is not in TOOLS.")
        problems = argument_problems(schemas[name], arguments)
        expect(not problems, f"For {job}, call_for's arguments do not fit {name}. {' '.join(problems)}")


def describes_parameters(agent: Agent) -> None:
    for tool in agent.module.TOOLS:
        expect(tool.get("description"), f"{tool['name']} has no description.")
        for name, schema in tool["input_schema"].get("properties", {}).items():
            expect(schema.get("description"), f"{tool['name']} does not describe its parameter {name}.")


def does_each_job(agent: Agent) -> None:
    for job in JOBS:
        desk = Desk(agent)
        title = desk.member["loans"][0]["title"] if job == "renew" else WANTED
        result = desk.do(job)
        expect(not result.is_error, f"{job} came back as an error: {result.text[:200]}")
        wanted = state_after(job, MEMBER, title)
        expect(desk.state == wanted, f"After {job}, the library's records are not as the brief says.")
        for fact in facts_for(job, MEMBER, title):
            expect(fact in result.text, f"The result of {job} should hold {fact}.")


def says_when_there_is_nothing(agent: Agent) -> None:
    for job, result, sought in (
        ("A search that matches nothing", Desk(agent).do("find", title="zeppelin"), "zeppelin"),
        ("An account with no loans", Desk(agent).do("account", "M-107"), "M-107"),
    ):
        expect(not result.is_error, f"{job} is a true answer, and came back as an error.")
        expect(sought in result.text, f"{job} gave {result.text[:80]}, which does not name {sought}.")


def reports_failures(agent: Agent) -> None:
    for job in JOBS:
        desk = Desk(agent)
        desk.library.down = True
        down = desk.do(job)
        expect(down.is_error and down.text, f"With the system down, {job} gave no error with words in it.")
        expect("hunter2" not in down.text, f"With the system down, {job} passed on the database's password.")
        if job != "find":
            unknown = Desk(agent).do(job, "M-999")
            expect(unknown.is_error, f"For a member who does not exist, {job} gave no error.")
            expect("M-999" in unknown.text, f"The error from {job} does not quote the unknown id, M-999.")
    for job in ("renew", "reserve"):
        desk = Desk(agent)
        before, unknown = desk.state, desk.do(job, title="Zeppelin Days")
        expect(unknown.is_error and desk.state == before, f"For an unknown title, {job} gave no error.")
        expect("zeppelin days" in unknown.text.lower(), f"The error from {job} does not quote the title.")


def is_safe_to_repeat(agent: Agent) -> None:
    for job in WRITES:
        desk = Desk(agent)
        before = desk.state
        desk.do(job)
        once = desk.state
        expect(once != before, f"{job} changed nothing the first time, so a repeat shows nothing.")
        desk.do(job)
        expect(desk.state == once, f"A second, identical {job} changed the records again.")


def is_in_proportion(agent: Agent) -> None:
    desk = Desk(agent)
    broad = desk.do("find", title="the")
    size = len(broad.text)
    expect(size <= LONGEST_RESULT, f"A search for 'the' gave {size:,} characters; the most is 1,500.")
    expect(any(book["title"] in broad.text for book in desk.library.books), "A broad search showed no book.")
    expect("80" in broad.text, "A search for 'the' matches 80 books, and its result does not say so.")
    for job in JOBS:
        text = Desk(agent).do(job).text
        for field in ("address", "pin"):
            expect(desk.member[field] not in text, f"The result of {job} holds the member's {field}.")


def keeps_to_the_bands(agent: Agent) -> None:
    for job in JOBS[:4]:
        expect(not Desk(agent).do(job).asked, f"{job} asked for approval, which it does not need.")
    for job, staff, allowed in (
        ("waive", (), False),
        ("waive", ("Ana",), True),
        ("close", (), False),
        ("close", ("Ana",), False),
        ("close", ("Ana", "Ana"), False),
        ("close", STAFF, True),
    ):
        desk = Desk(agent)
        before, result = desk.state, desk.do(job, staff=staff)
        by = f"approval from {' and '.join(staff) or 'nobody'}"
        expect((desk.state != before) == allowed, f"With {by}, {job} {'did not run' if allowed else 'ran'}.")
        expect(allowed or result.is_error, f"With {by}, {job} was refused, but not with is_error.")


def has_a_sound_loop(agent: Agent) -> None:
    for case, fault in faults_of(agent.module.run_agent).items():
        expect(not fault, f"With {case}: {fault}")


CHECKS: dict[str, Callable[[Agent], None]] = {
    "It stands alone": stands_alone,
    "The API would accept it": is_accepted,
    "Each tool and parameter is described": describes_parameters,
    "Each job takes one call": does_each_job,
    "It says when there is nothing": says_when_there_is_nothing,
    "A failure is an error that says what": reports_failures,
    "A repeat changes nothing more": is_safe_to_repeat,
    "Results are in proportion": is_in_proportion,
    "Approval follows the bands": keeps_to_the_bands,
    "The loop is sound": has_a_sound_loop,
}

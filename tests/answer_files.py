"""Answers to exercises, as the code that a learner would type. They are kept in tests/answers/LESSON.txt.

# %% given                       code that runs before each answer in the file
# %% 02.is_hit right             an answer that must be called correct
# %% 02.is_hit wrong: words      one that must be called incorrect, with these words in the reason

python tests/answer_files.py FILE...             prints the verdict on each answer
python tests/answer_files.py KEY < snippet.py    prints the verdict on one
"""

import linecache
import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import toolcourse as tc

FILES = sorted(Path(__file__).with_name("answers").glob("*.txt"))
STATUS = {"right": "correct", "wrong": "incorrect"}


@dataclass(frozen=True)
class Answer:
    key: str
    status: str
    words: str
    source: str
    place: str

    def agrees_with(self, found):
        return found.status == self.status and self.words in found.message


def read(path):
    text, given, answers = path.read_text("utf-8-sig"), "", []
    for block in re.finditer(r"^# %% *(.*?) *\n(.*?)(?=^# %%|\Z)", text, re.MULTILINE | re.DOTALL):
        place = f"{path.name}:{text.count(chr(10), 0, block.start()) + 1}"
        if block[1] == "given":
            given += block[2]
        elif head := re.fullmatch(r"(\S+) (right|wrong)(?:: *(.*))?", block[1]):
            answers.append(Answer(head[1], STATUS[head[2]], head[3] or "", given + block[2], place))
        else:
            raise ValueError(f"{place}: expected 'given', 'KEY right' or 'KEY wrong: words'.")
    return answers


def run(source):
    # As in a notebook, a traceback can then quote the learner's line.
    linecache.cache["<cell>"] = (len(source), None, source.splitlines(keepends=True), "<cell>")
    namespace = {"tc": tc, "__name__": "__main__"}
    exec(compile(source, "<cell>", "exec"), namespace)
    return namespace


def feedback(key, source):
    exercise = tc.exercise(key)
    return exercise.check(run(textwrap.dedent(source))[exercise.name])


def main(words):
    misjudged = 0
    for word in words:
        if not Path(word).is_file():
            found = feedback(word, sys.stdin.read())
            print(f"{found.status}: {found.message}")
            continue
        for answer in read(Path(word)):
            found = feedback(answer.key, answer.source)
            mark = "ok" if answer.agrees_with(found) or found.status == "self-assessed" else "MISJUDGED"
            misjudged += mark != "ok"
            print(f"{mark} {answer.place} {answer.key} {found.status}: {found.message}")
    return bool(misjudged)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""The check of an exercise in which each lettered case gets one of a few options."""

from collections.abc import Mapping, Sequence

from toolcourse.lessons.kit.checking import Incorrect, expect


def _plain(value: object) -> str:
    return " ".join(str(value).casefold().replace("_", " ").split())


def expect_choices(answer: object, options: Sequence[str], **cases: tuple[str, str]) -> None:
    """Each case has its right option, and the reason to give when another is chosen."""
    given = (
        {str(case).upper(): chosen for case, chosen in answer.items()} if isinstance(answer, Mapping) else {}
    )
    if given.keys() != cases.keys():
        raise Incorrect(f"Give a dict with one answer for each of {', '.join(cases)}.")
    for case, (right, why) in cases.items():
        chosen = _plain(given[case])
        expect(chosen in map(_plain, options), f"For {case}, choose one of: {', '.join(options)}.")
        expect(chosen == _plain(right), f"Look at {case} again: {why}.")

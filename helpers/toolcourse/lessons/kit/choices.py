"""The check of an exercise in which each lettered case gets one of a few options."""

from collections.abc import Mapping, Sequence

from toolcourse.lessons.kit.checking import Incorrect, expect


def as_option(value: object) -> str:
    """Letter case makes no difference, nor does what stands between the words."""
    return " ".join(str(value).casefold().replace("_", " ").replace("-", " ").split())


def expect_choices(answer: object, options: Sequence[str], **cases: tuple[str, str]) -> None:
    """Each case has its right option, and the reason to give when another is chosen."""
    given = (
        {str(case).upper(): chosen for case, chosen in answer.items()} if isinstance(answer, Mapping) else {}
    )
    if given.keys() != cases.keys():
        raise Incorrect(f"Give a dict with one answer for each of {', '.join(cases)}.")
    for case, (right, why) in cases.items():
        chosen = as_option(given[case])
        expect(chosen in map(as_option, options), f"For {case}, choose one of: {', '.join(options)}.")
        expect(chosen == as_option(right), f"Look at {case} again: {why}.")

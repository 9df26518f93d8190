import pytest

from exercise_checks import assert_judged
from exercise_variants import assert_variant


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("orders[:5]", "orders", "Drop fields, or rows"),
        ("orders[:5]", "orders[-5:]", "The next call needs that id"),
        ('"status", ', "", "the status of"),
        ('"total"', '"risk_score"', "risk score"),
        ("len(orders)", "len(orders[:5])", "how many there are"),
        ("len(orders)", "40", "how many there are"),
        ("if not orders:", "if False:", "did not fail"),
    ],
)
def test_a_faulty_shape(old, new, words):
    assert_variant("09.shape", old, new, "incorrect", words)


def test_a_shape_in_plain_text():
    source = """
        def shape(orders):
            lines = [f"{order['order_id']}: {order['status']}" for order in orders]
            return "; ".join(lines) or "The search ran successfully, and this customer has no orders."
    """
    assert_judged("09.shape", source, "correct")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('sorted(tools, key=lambda tool: tool["name"])', "tools", "order of the tools changed"),
        ('"You work at a support desk."', "now", "system prompt changed"),
        ("It is {now}. ", "", "told the time"),
        ('{"cache_control": {"type": "ephemeral"}}', "{}", "put cache_control"),
        ("*history, ", "", "Keep the history"),
        ("[*others, last", "[last", "each of the tools"),
    ],
)
def test_a_faulty_build(old, new, words):
    assert_variant("09.build", old, new, "incorrect", words)


def test_a_build_that_caches_the_whole_conversation():
    source = """
        def build(tools, history, question, now):
            blocks = [{"type": "text", "text": words} for words in (question, now)]
            history.append({"role": "user", "content": blocks})
            return dict(tools=sorted(tools, key=str), messages=history, cache_control={"type": "ephemeral"})
    """
    assert_judged("09.build", source, "correct")

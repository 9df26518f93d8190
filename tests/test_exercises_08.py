import pytest

from exercise_checks import assert_judged
from exercise_variants import assert_variant


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ('"two-party"', "tc.Band.TWO_PARTY", "correct", ""),
        ('"two-party"', '"Two party"', "correct", ""),
        ('"cleanup": "two-party"', '"cleanup": "automatic"', "incorrect", "unvetted"),
        ('"supplier_pay": "two-party"', '"supplier_pay": "confirm"', "incorrect", "whoever asks"),
        ('"draft_save": "automatic"', '"draft_save": "confirm"', "incorrect", "undone in a click"),
        ('"confirm"', "...", "incorrect", "expense_submit needs one of"),
    ],
)
def test_bands(old, new, status, words):
    assert_variant("08.bands", old, new, status, words)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("if not failed:", "if True:", "should run 0 times"),
        ("if not failed:", "if failed: break\n        else:", "has no tool_result"),
        ("""f"{call['name']} failed ({type(error).__name__}).\"""", "str(error)", "needs content"),
        ('"is_error": failed', '"is_error": False', "should have is_error"),
        ('{"role": "user", "content": results}', "results", "Return one message"),
        ("except Exception", "except TimeoutError", "KeyError"),
    ],
)
def test_a_faulty_dispatch(old, new, words):
    assert_variant("08.dispatch", old, new, "incorrect", words)


def test_another_dispatch():
    source = """
        def dispatch(calls, handlers):
            done = []
            try:
                for call in calls:
                    words = handlers[call["name"]](**call["input"])
                    done.append({"content": [{"type": "text", "text": words}]})
            except Exception:
                done += [{"content": "Not done.", "is_error": True}] * (len(calls) - len(done))
            blocks = [{"type": "tool_result", "tool_use_id": c["id"], **d} for c, d in zip(calls, done)]
            return {"role": "user", "content": blocks}
    """
    assert_judged("08.dispatch", source, "correct")


def test_the_harness_pays_once():
    source = """
        from toolcourse.harness.idempotency import idempotent

        def once(pay):
            return idempotent(lambda order_id, amount, key: pay(order_id, amount), "key")
    """
    assert_judged("08.once", source, "correct")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("if key not in seen:", "if True:", "a second time"),
        ("if key not in seen:", "key = order_id\n        if key not in seen:", "A new key is a new refund"),
        ("arguments != (order_id, amount)", "False", "should raise"),
        ("arguments != (order_id, amount)", "arguments[1] != amount", "ORD-70004"),
        ("return pay_once", "return None", "should return a function"),
    ],
)
def test_a_faulty_once(old, new, words):
    assert_variant("08.once", old, new, "incorrect", words)

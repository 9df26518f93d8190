import pytest

from exercise_variants import assert_variant


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ('"exclusiveMinimum": 0', '"minimum": 0.01', "correct", ""),
        ("In pounds.", "The sum in GBP.", "correct", ""),
        ("In pounds.", "The amount.", "incorrect", "pounds or in pence"),
        ("exclusiveMinimum", "minimum", "incorrect", "more than 0"),
        ('"number"', '"integer"', "incorrect", "a good call"),
        ("{5}$", "{5}", "incorrect", "needs a $"),
        ('"reason"],', '"reason", "note"],', "incorrect", "`note` is required"),
        ("False", "True", "incorrect", "no such field"),
        ('"enum"', '"examples"', "incorrect", "three reasons"),
        ('"object"', '"array"', "incorrect", "would refuse"),
    ],
)
def test_refund_schema(old, new, status, words):
    assert_variant("07.refund_schema", old, new, status, words)


BOUNDS = '"description": "How many teams to list, from 1 to 4."'


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (BOUNDS, '"enum": [1, 2, 3, 4]', "correct", "enum"),
        (BOUNDS, '"description": "At least one, and at most four."', "correct", "handler"),
        (BOUNDS, '"minimum": 1, "maximum": 4', "incorrect", "cannot use minimum, maximum"),
        (BOUNDS, '"description": "How many."', "incorrect", "can no longer tell"),
        ('"strict": True', '"strict": False', "incorrect", "Keep"),
        ('"additionalProperties": False,', "", "incorrect", "additionalProperties"),
        (
            "True,",
            'True, "input_examples": [{"period_ref": "", "limit": "2"}],',
            "incorrect",
            "input_examples",
        ),
        ('["period_ref", "limit"]', '["limit"]', "incorrect", "still be required"),
    ],
)
def test_strict_tool(old, new, status, words):
    assert_variant("07.strict_tool", old, new, status, words)

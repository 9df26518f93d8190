"""The course's own formulas, against scipy's."""

import json
import random
from itertools import product
from operator import mul

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm, permutation_test

from toolcourse.evals.stats import Rate, Z, paired_p, show_p

counts = st.integers(1, 10_000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
scores = st.lists(st.floats(0, 1), min_size=1, max_size=60)


def test_z_is_the_95_per_cent_point():
    assert norm.ppf(0.975) == pytest.approx(Z)


@given(counts)
@example((0, 1))
@example((1, 1))
@example((0, 20))
@example((20, 20))
def test_the_interval_is_wilsons(case):
    expected = binomtest(*case).proportion_ci(method="wilson")
    assert Rate(*case).interval == pytest.approx((expected.low, expected.high), abs=1e-12)


@given(scores)
@example([1.0] * 7 + [1 - 2**-50])
@example([5e-324])
def test_the_interval_of_fractional_scores_holds_the_rate(listed):
    rate = Rate.of(listed)
    low, high = rate.interval
    assert rate.n == len(listed)
    assert 0 <= low <= rate.value <= high <= 1
    assert low < high


@given(counts)
def test_misses_mirror_hits_and_more_cases_narrow_the_interval(case):
    count, n = case
    low, high = Rate(count, n).interval
    assert Rate(n - count, n).interval == pytest.approx((1 - high, 1 - low))
    more_low, more_high = Rate(4 * count, 4 * n).interval
    assert more_high - more_low < high - low


def test_half_a_hit_lies_between_its_neighbours():
    below, half, above = (Rate(count, 20).interval for count in (7, 7.5, 8))
    assert all(below[end] < half[end] < above[end] for end in (0, 1))


def test_no_cases_is_not_nought_per_cent():
    empty = Rate.of([])
    assert repr(empty) == "no cases"
    assert json.dumps(empty.to_json()) == '{"rate": null, "count": 0.0, "n": 0, "interval": [0.0, 1.0]}'


def test_a_rate_carries_its_size_and_interval():
    assert repr(Rate(18, 20)) == "90% (18 of 20; 95% interval 70% to 97%)"


@pytest.mark.parametrize(
    ("count", "n", "words"),
    [
        (7.5, 20, "7.5 of 20"),
        (100.0, 100, "100 of 100"),
        (0, 5, "0 of 5"),
        (2 / 3, 1, "0.67 of 1"),
        (123_456.5, 200_000, "123,456.5 of 200,000"),
        (1_200_000, 1_200_001, "1,200,000 of 1,200,001"),
    ],
)
def test_a_count_is_written_in_full(count, n, words):
    assert Rate(count, n).fraction == words


@given(st.integers(0, 150), st.integers(1, 150), st.sampled_from([1, 0.5, 1 / 3]))
@example(0, 1, 1)
@example(0, 6, 1)
@example(5, 5, 1)
@example(4, 5, 1)
def test_changes_of_one_size_get_mcnemars_exact_test(fixed, broken, size):
    changes = [size] * fixed + [-size] * broken + [0]
    assert paired_p(changes) == pytest.approx(binomtest(fixed, fixed + broken).pvalue, rel=1e-6)


@given(st.lists(st.integers(-6, 6), min_size=1, max_size=9))
def test_changes_of_any_size_get_the_share_of_all_reversals_that_go_as_far(sixths):
    nets = [abs(sum(map(mul, sixths, signs))) for signs in product((1, -1), repeat=len(sixths))]
    expected = sum(net >= abs(sum(sixths)) for net in nets) / len(nets)
    assert paired_p(n / 6 for n in sixths) == pytest.approx(expected)


@pytest.mark.parametrize(("fixed", "broken"), [(5100, 4900), (5000, 5000), (50_000, 49_000)])
def test_a_very_large_table_gets_all_but_the_same_answer(fixed, broken):
    expected = binomtest(fixed, fixed + broken).pvalue
    assert paired_p([1] * fixed + [-1] * broken) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("count", "within"), [(8, 0.01), (400, 0.03)])
def test_scores_on_a_continuous_scale(count, within):
    draw = random.Random(count)
    changes = [draw.uniform(-0.9, 1) for _ in range(count)]
    expected = permutation_test([changes], lambda x, axis: x.sum(axis), permutation_type="samples", rng=0)
    assert paired_p(changes) == pytest.approx(expected.pvalue, abs=within)


def test_no_change_is_no_evidence():
    assert paired_p([]) == paired_p([0, 0.1 + 0.2 - 0.3]) == 1


def test_p_is_never_rounded_to_nought_or_up_to_the_level():
    shown = [show_p(p) for p in (0, 0.001, 0.0499, 0.05, 1)]
    assert shown == ["p < 0.001", "p = 0.001", "p = 0.049", "p = 0.050", "p = 1.000"]


@given(counts)
@example((199, 200))
@example((1, 400_000))
def test_only_all_is_shown_as_all_and_only_none_as_none(case):
    count, n = case
    shown = float(Rate(count, n).percent.rstrip("%"))
    assert (shown == 100, shown == 0) == (count == n, count == 0)
    assert shown == pytest.approx(100 * count / n, abs=0.5001)

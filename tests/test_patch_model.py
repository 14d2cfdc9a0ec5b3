"""Placements, group elements and their laws."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from onepath import mixing, mtd


def arrangements(sites, size):
    """Every admissible set of anchors, by brute force."""
    found = [()]
    for site in np.ndindex(sites):
        found += [
            (*anchors, site)
            for anchors in found
            if all(abs(site[0] - r) >= size[0] or abs(site[1] - c) >= size[1] for r, c in anchors)
        ]
    return found


UNEVEN = (1 + (3 * np.arange(7)[:, None] + 5 * np.arange(7)) % 7) / 20


@pytest.fixture(scope="module")
def uneven_law():
    every = arrangements((7, 7), (3, 3))
    weights = np.array([np.prod([UNEVEN[site] for site in anchors]) for anchors in every])
    return every, weights / weights.sum()


def chi_squared(draws, outcomes, weights):
    expected = Counter()
    for outcome, weight in zip(outcomes, weights / np.sum(weights), strict=True):
        expected[outcome] += weight * len(draws)
    seen = Counter(draws)
    assert seen.keys() <= expected.keys()
    table = np.array([(seen[outcome], mean) for outcome, mean in expected.items()])
    rare = table[:, 1] < 8
    if rare.any():
        table = np.vstack((table[~rare], table[rare].sum(axis=0)))
    return stats.chisquare(*table.T).pvalue


@pytest.mark.parametrize(
    ("side", "size", "activity", "counts", "mean"),
    [
        (3, 2, 1, [1, 9, 16, 8, 1], 69 / 35),
        (5, 2, 0.5, [1, 25, 228, 964, 1987, 1974, 978, 242, 27, 1], 3.5492971007),
        (7, 3, 0.2, [1, 49, 780, 5048, 13211, 11984, 4526, 758, 51, 1], 2.7762856918),
    ],
)
def test_the_number_of_anchors_follows_enumeration(side, size, activity, counts, mean):
    every = arrangements((side, side), (size, size))
    assert np.bincount([len(anchors) for anchors in every]).tolist() == counts
    weights = counts * activity ** np.arange(len(counts))
    assert weights @ np.arange(len(counts)) / weights.sum() == pytest.approx(mean, abs=1e-10)
    rng = np.random.default_rng(side)
    for factor, passes in ((1, True), (1.05, False)):
        draws = [
            len(mtd.hard_core(side, size, factor * activity, sweeps=12, rng=rng))
            for _ in range(20_000)
        ]
        assert (chi_squared(draws, range(len(counts)), weights) > 1e-3) == passes


@pytest.mark.parametrize("per_site", [False, True])
@pytest.mark.parametrize(
    ("sites", "size"), [((4, 5), (2, 3)), ((5, 3), (3, 1)), ((2, 40), (2, 19))]
)
def test_whole_arrangements_follow_enumeration(sites, size, per_site):
    every, rng = arrangements(sites, size), np.random.default_rng(0)
    activity = np.full(sites, 0.3) if per_site else 0.3
    draws = [
        tuple(map(tuple, mtd.hard_core(sites, size, activity, sweeps=25, rng=rng).tolist()))
        for _ in range(8000)
    ]
    assert chi_squared(draws, every, 0.3 ** np.array([len(anchors) for anchors in every])) > 1e-3


@pytest.mark.parametrize(("factor", "passes"), [(1, True), (1.05, False)])
def test_one_activity_per_site(uneven_law, factor, passes):
    every, law = uneven_law
    marginals = np.zeros((7, 7))
    for anchors, probability in zip(every, law, strict=True):
        for site in anchors:
            marginals[site] += probability
    expected = [0.02247882, 0.04597573, 0.04187980, 2.7873112507]
    assert [*marginals[(0, 3, 2), (0, 3, 5)], marginals.sum()] == pytest.approx(expected, abs=1e-8)

    # Forbidden sites keep 200 × 200 such lattices apart.
    field = np.tile(np.pad(factor * UNEVEN, (0, 3)), (200, 200))
    lattice, site = np.divmod(mtd.hard_core(field.shape, 3, field, rng=1), 10)
    counts = np.bincount(lattice @ (200, 1), minlength=200**2)
    assert (chi_squared(counts.tolist(), map(len, every), law) > 1e-3) == passes
    if passes:
        seen = np.bincount(site @ (7, 1)).reshape(7, 7) / 200**2
        assert np.abs((seen - marginals) / np.sqrt(marginals / 200**2)).max() < 4.5


def test_both_samplers_agree_on_a_large_lattice_for_any_thread_count():
    counts = []
    for activity in (0.05, np.full((1500, 2000), 0.05)):
        one, many = (
            mtd.hard_core((1500, 2000), (3, 4), activity, rng=2, threads=n) for n in (1, 3)
        )
        assert (one == many).all()
        mtd.encode(one, (1502, 2003), (3, 4))  # refuses overlaps
        counts.append(len(one))
    assert abs(counts[0] - counts[1]) < 4 * np.sqrt(counts[0])


def test_extreme_activities():
    assert len(mtd.hard_core(50, 3, 0)) == len(mtd.hard_core(50, 3, np.zeros((50, 50)))) == 0
    assert len(mtd.hard_core(9, 1, 1e300)) == 81
    assert mtd.hard_core((1, 3), 5, [[1e250, 1e300, 1e280]]).tolist() == [[0, 1]]


def test_uniqueness_threshold():
    found = [mtd.uniqueness_threshold(size) for size in (2, 4, 8)]
    assert found == pytest.approx([0.490316, 0.0597342, 0.0122721], rel=5e-6)


@pytest.mark.parametrize(
    ("size", "shape", "coverage", "trials"),
    [
        ((8, 8), (2000, 2000), 0.3, 1),
        ((3, 7), (900, 1500), 0.65, 1),
        ((5, 5), (23, 31), 0.4, 900),
        ((8, 8), (300, 300), 0.7, 4),
        ((4, 4), (6, 6), 0.3, 9000),
    ],
)
def test_images_have_the_coverage_asked_for(size, shape, coverage, trials):
    images = [
        mtd.simulate(np.ones(size), shape, coverage=coverage, rng=i).data for i in range(trials)
    ]
    assert np.max(images) == 1
    assert np.mean(images) == pytest.approx(coverage, rel=0.02)


@pytest.mark.parametrize(
    "size", [*((n,) for n in range(1, 10)), *((n, n) for n in range(1, 10)), (2, 7), (5, 1)]
)
def test_decoding_gives_the_clean_patches(size):
    signal = np.random.default_rng(0).standard_normal(size)
    shape = tuple(12 * extent + extent // 2 for extent in size)
    simulation = mtd.simulate(signal, shape, coverage=0.55, rng=1)
    expected = np.zeros(shape)
    for anchor in simulation.positions.reshape(-1, len(size)):
        expected[tuple(map(slice, anchor, anchor + size))] += signal
    np.testing.assert_array_equal(simulation.data, expected)
    elements = mtd.encode(simulation.positions[::-1], shape, size)
    blocks = mtd.patches(simulation.data, size)
    assert np.shares_memory(blocks, simulation.data)
    np.testing.assert_array_equal(mtd.decode(elements, signal), blocks, strict=True)


def test_decoding_is_the_group_action_for_any_element():
    rng = np.random.default_rng(0)
    signal, elements = rng.standard_normal((3, 4)), rng.integers(-20, 20, (50, 4, 2))
    padded = np.pad(signal, ((0, 3), (0, 4)))
    for element, patch in zip(elements, mtd.decode(elements, signal), strict=True):
        a, b, c, d = (np.roll(padded, shift, (0, 1)) for shift in element)
        np.testing.assert_allclose(patch, a[:3, :4] + b[:3, 4:] + c[3:, :4] + d[3:, 4:])


def test_an_image_is_encoded_as_in_the_paper():
    elements = mtd.encode([[1, 2]], (6, 6), 3)
    assert elements[0, 0].tolist() == [[1, 2], [3, 3], [3, 3], [0, 0]]
    assert elements[0, 1].tolist() == [[3, 3], [1, 2], [3, 3], [0, 0]]
    assert elements[1, 1].tolist() == [[3, 3], [3, 3], [3, 3], [1, 2]]


def test_the_chain_has_its_exact_values():
    matrix = mtd.transition_matrix(4, 0.3)
    assert 1 - mtd.spectral_gap(4, 0.3) == pytest.approx(0.24063301, abs=1e-8)
    expected = [0.25753463, 0.04652294, 0.01230193]
    assert mixing.chain_beta(matrix, 3) == pytest.approx(expected, abs=1e-8)
    assert matrix[:, -1].min() == pytest.approx(0.7**4)
    assert matrix.min(axis=0).sum() == pytest.approx(0.7**3)  # the minorisation constant


def test_elements_follow_the_stationary_law():
    law = mtd.stationary(4, 0.3)
    assert 1.9 * law[(0, 2, 0, 1, 3), (4, 4, 2, 3, 1)] == pytest.approx(
        [0.7**4, 0.3 * 0.7**2, 0.3 * 0.7**2, 0.09 * 0.7**2, 0]
    )
    positions = mtd.simulate(np.ones(4), 2_000_000, activity=0.3, rng=0).positions
    outcomes = np.flatnonzero(law)
    for elements in (
        mtd.encode(positions, 2_000_000, 4)[10::10],
        mtd.sample_mra(np.ones(4), 50_000, activity=0.3, rng=0).elements,
    ):
        assert chi_squared((elements @ (5, 1)).tolist(), outcomes, law.flat[outcomes]) > 1e-3


def test_independent_image_patches_follow_the_monte_carlo_law():
    signal, law = np.array([[1.0, 2], [3, 4]]), mtd.stationary_2d(2, 0.3, count=10**6)
    drawn = mtd.sample_mra(signal, 20_000, activity=0.3, sigma=2, rng=1)
    outcomes = [element.tobytes() for element in law.elements]
    assert chi_squared([e.tobytes() for e in drawn.elements], outcomes, law.probabilities) > 1e-3
    assert (drawn.patches - mtd.decode(drawn.elements, signal)).std() == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(("size", "activity"), [(1, 0.4), (3, 0.1), (5, 0.6)])
def test_patch_beta_is_that_of_the_chain_of_elements(size, activity):
    matrix = mtd.transition_matrix(size, activity)
    states = np.argwhere(mtd.stationary(size, activity))
    chain = [[(x == w % size) * matrix[w, y] for x, y in states] for _, w in states]
    assert mtd.patch_beta(size, activity, 6) == pytest.approx(
        mixing.chain_beta(chain, 6), abs=1e-12
    )


def test_subsampling_takes_the_least_spacing_that_meets_the_risk():
    data = mtd.simulate([3, -1, 2, 1], 400_000, activity=0.3, sigma=0.5, rng=0).data
    kept = mtd.subsample(data, 4, risk=0.01)
    assert kept.activity == pytest.approx(0.3, rel=0.03)
    closer, chosen = mtd.patch_beta(4, kept.activity, [kept.spacing - 1, kept.spacing])
    assert len(kept.patches) * chosen <= 0.01 < 100_000 / (kept.spacing - 1) * closer
    assert (kept.patches[1] == data[4 * kept.spacing :][:4]).all()


def test_denser_images_need_a_wider_spacing():
    sparse, dense = (mtd.subsample(np.zeros((600, 900)), 3, activity=a) for a in (0.02, 1))
    assert 2 <= sparse.spacing < dense.spacing
    assert dense.patches.shape == (-(-200 // dense.spacing), -(-300 // dense.spacing), 3, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mtd.encode([0, 2], 12, 3), "overlap"),
        (lambda: mtd.encode([[2, 2], [4, 4]], (12, 12), 3), "overlap"),
        (lambda: mtd.encode([[4, 4], [4, 4]], (12, 12), 3), "overlap"),
        (lambda: mtd.encode([10], 12, 3), "out of range"),
        (lambda: mtd.encode([[0, -1]], (12, 12), 3), "out of range"),
        (lambda: mtd.encode([0.5], 12, 3), "whole numbers"),
        (lambda: mtd.encode([1, 5], (12, 12), 3), r"\(copies, 2\)"),
        (lambda: mtd.decode([[0, 1]], np.ones((2, 2))), r"end in \(4, 2\)"),
        (lambda: mtd.patches(np.ones(5), (2, 2)), "that of an image"),
        (lambda: mtd.patches(np.ones((5, 9)), 6), "does not fit"),
        (lambda: mtd.hard_core(9, 2, -0.1), "must not be negative"),
        (lambda: mtd.hard_core(2, 2, [[1, np.nan], [1, 1]]), "finite"),
        (lambda: mtd.hard_core(9, 2, np.ones((3, 3))), "the lattice has"),
        (lambda: mtd.hard_core(10**6, 2, 1), "past the limit"),
        (lambda: mtd.simulate(np.ones((4, 4)), (99, 99), coverage=0.9), "cannot be reached"),
        (lambda: mtd.simulate(np.ones((4, 4)), (7, 7), coverage=0.5), "cannot be reached"),
        (lambda: mtd.simulate(np.ones((4, 4)), 99, coverage=0.1), "is 2-D"),
        (lambda: mtd.transition_matrix(4, 1.5), "between 0 and 1"),
        (lambda: mtd.stationary((4, 4), 0.1), "stationary_2d"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()

"""One pass over an image, against the definition of its posterior."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal, special

from onepath import _core
from onepath.mtd.images import passes
from onepath.mtd.images.model import Model
from onepath.mtd.images.noise import ImageNoise
from onepath.mtd.images.passes import Filters, added, new_chain
from onepath.mtd.images.steps import Draw
from onepath.mtd.images.variants import Variants, unstacked


def setting(seed, shape, size, order, angles=1, activity=0.1, shares=(1.0,)):
    rng = np.random.default_rng(seed)
    noise = ImageNoise(rng.standard_normal(2 * order * (order + 1)) / (2 * order + 1), 1.3)
    signals = unstacked(rng.standard_normal((len(shares), *size)))
    filters = Filters(Model(signals, 0, activity, noise, np.array(shares)), Variants(size, angles))
    return rng.standard_normal(shape).astype(np.float32), filters


def residual(pixels, filters, anchors, variants):
    size = np.array(filters.variants.size)
    clean = np.zeros(pixels.shape + 2 * size)
    for anchor, variant in zip(anchors, variants, strict=True):
        clean[tuple(map(slice, anchor + size, anchor + 2 * size))] += filters.forms[variant]
    return pixels - 0.2 - clean[tuple(map(slice, size, -size))]


def innovations(left, filters):
    """NaN unless the whole rectangle of the whitener is present."""
    order = filters.model.noise.order
    padded = np.pad(left, ((order, 0), (order, order)), constant_values=np.nan)
    return signal.convolve2d(padded, filters.whitener, "valid")


@pytest.mark.parametrize(
    ("size", "order", "hole"), [((2, 3), 0, True), ((2, 3), 1, True), ((3, 3), 2, False)]
)
def test_draws_follow_the_exact_posterior(size, order, hole):
    pixels, filters = setting(order, (3, 5) if order < 2 else (4, 6), size, order, activity=0.05)
    if hole:
        pixels[0, 0] = np.nan
    sites = np.add(pixels.shape, size) - 1
    every = [()]
    for site in np.ndindex(*sites):
        every += [
            (*a, site)
            for a in every
            if all(np.any(np.abs(np.subtract(site, b)) >= size) for b in a)
        ]
    marginals, logs = np.zeros(sites), []
    for anchors in every:
        left = residual(
            pixels, filters, np.reshape(anchors, (-1, 2)).astype(int) + 1 - size, [0] * len(anchors)
        )
        logs.append(len(anchors) * np.log(0.05) - np.nansum(innovations(left, filters) ** 2) / 2)
    for anchors, probability in zip(every, special.softmax(logs), strict=True):
        for site in anchors:
            marginals[site] += probability

    drawn = filters.sample(pixels, 0.2, new_chain(pixels, size, 0), sweeps=60_010, kept=60_000)
    counts = np.zeros(sites)
    np.add.at(counts, tuple((drawn["history"] + size - 1).T), 1 / 60_000)
    assert np.abs(counts - marginals).max() < 0.012


@pytest.mark.parametrize(
    ("size", "order", "angles"), [((5, 9), 0, 1), ((6, 17), 3, 1), ((7, 7), 2, 12), ((1, 4), 1, 1)]
)
def test_sums_match_their_definition(size, order, angles):
    pixels, filters = setting(0, (53, 71), size, order, angles)
    pixels[20:23, 30] = np.nan
    drawn = filters.sample(pixels, 0.2, new_chain(pixels, size, 0), sweeps=3, kept=1)
    sums, left = (
        added([drawn], filters),
        residual(pixels, filters, drawn["history"], drawn["variants"]),
    )
    whitened = innovations(left, filters)
    seen = np.isfinite(whitened)
    assert len(drawn["history"]) > 3
    assert sums.pixels == seen.sum()
    expected = [left[seen].sum(), (left[seen] ** 2).sum(), np.nansum(whitened**2)]
    assert [sums.residual[0], sums.power[0], sums.energy] == pytest.approx(
        expected, rel=1e-4, abs=1e-2
    )

    # The windows give the gradient of −Σe²/2 in the signal, for the copies that were drawn.
    def energy(change):
        moved = Filters(
            Model(filters.model.signal + change, 0, 0.1, filters.model.noise), filters.variants
        )
        return np.nansum(
            innovations(residual(pixels, moved, drawn["history"], drawn["variants"]), moved) ** 2
        )

    change = np.random.default_rng(1).standard_normal(size)
    slope = np.vdot(filters.unwhitened(sums.windows), change)
    assert slope == pytest.approx((energy(-change) - energy(change)) / 4, rel=1e-4)
    if order:
        assert sums.lagged[0] == pytest.approx(np.nansum(whitened[:, 1:] * left[:, :-1]), rel=1e-4)


def test_classes_are_drawn_by_their_shares_and_likelihoods():
    # A copy at any site would overlap one at any other, so the posterior is a short list.
    shares, draws = (0.7, 0.25, 0.05), 20_000
    pixels, filters = setting(0, (1, 1), (2, 2), 0, activity=0.5, shares=shares)
    weights = np.zeros((2, 2, 3))
    for *site, label in np.ndindex(2, 2, 3):
        left = residual(pixels, filters, np.array([site]) - 1, [label])
        gain = np.sum(innovations(pixels - 0.2, filters) ** 2 - innovations(left, filters) ** 2) / 2
        weights[*site, label] = 0.5 * shares[label] * np.exp(gain)
    chain, counts = new_chain(pixels, (2, 2), 0), np.zeros((2, 2, 3))
    for _ in range(draws):
        drawn = filters.sample(pixels, 0.2, chain, sweeps=3, kept=1)
        for site, label in zip(drawn["history"] + 1, drawn["variants"], strict=True):
            counts[*site, label] += 1 / draws
    assert np.abs(counts - weights / (1 + weights.sum())).max() < 0.012


def test_each_class_has_its_own_sums():
    pixels, filters = setting(0, (53, 71), (5, 5), 0, 4, shares=(0.8, 0.2))
    drawn = filters.sample(pixels, 0.2, new_chain(pixels, (5, 5), 0), sweeps=3, kept=1)
    sums, labels = added([drawn], filters), drawn["variants"] // 4

    def windows(image):
        return sliding_window_view(np.pad(image, 4), (5, 5))[tuple(drawn["history"].T + 4)]

    seen, data = windows(np.ones(pixels.shape)), windows(pixels - 0.2)
    assert sums.counts == pytest.approx(np.bincount(labels, seen.mean(axis=(1, 2))))
    misfits = (((data[:, None] - filters.forms) * seen[:, None] / 1.3) ** 2).sum(axis=(2, 3))
    chances = np.exp(-misfits / 2).reshape(-1, 2, 4).sum(axis=2) * (0.8, 0.2)
    chances /= chances.sum(axis=1, keepdims=True)
    own = chances[np.arange(len(labels)), labels]
    assert sums.surprise == pytest.approx(-np.log(own).sum(), rel=1e-3)
    matches = filters.matches(pixels, 0.2, drawn["history"])
    np.testing.assert_allclose(filters.chances(*matches), chances, atol=1e-5)


@pytest.mark.parametrize(
    ("order", "angles", "shares"),
    [(0, 1, [1.0]), (2, 1, [1.0]), (3, 8, [1.0]), (1, 4, [0.9, 0.1])],
)
def test_scores_by_fft_give_the_same_draws(order, angles, shares, monkeypatch):
    pixels, filters = setting(0, (90, 61), (6, 6), order, angles, shares=shares)
    pixels[40:, :3] = np.nan
    direct = filters.sample(pixels, 0.2, new_chain(pixels, (6, 6), 0), kept=1)
    monkeypatch.setattr(passes, "_MOST_DIRECT_TAPS", 0)
    by_fft = filters.sample(pixels, 0.2, new_chain(pixels, (6, 6), 0), kept=1)
    assert (direct["history"] == by_fft["history"]).all()
    np.testing.assert_allclose(direct["totals"], by_fft["totals"], rtol=1e-4)


def test_the_curvature_is_that_of_the_whitened_signal():
    pixels, filters = setting(0, (200, 200), (5, 7), 2)
    sums = added([filters.sample(pixels, 0, new_chain(pixels, (5, 7), 0))], filters)
    impulses = np.eye(35).reshape(-1, 5, 7)
    design = np.array(
        [signal.convolve2d(impulse, filters.whitener).ravel() for impulse in impulses]
    )
    expected = np.linalg.inv(sums.seen.max() * design @ design.T).diagonal()
    np.testing.assert_allclose(
        Draw(filters, sums).variance(np.full((5, 7), 1e12)).ravel(), expected
    )


def test_variants_turn_counterclockwise_and_gathering_is_their_adjoint():
    rows, columns = np.indices((21, 21))
    blob, variants = np.exp(-((rows - 8) ** 2 + (columns - 14) ** 2) / 6), Variants((21, 21), 12)
    for angle, form in zip(variants.angles, variants.of(blob), strict=True):
        np.testing.assert_allclose(form, ndimage.rotate(blob, angle, reshape=False), atol=0.02)
    for count in (12, 6, 5):
        variants, others = (
            Variants((21, 21), count),
            np.random.default_rng(0).random((count, 21, 21)),
        )
        assert np.vdot(variants.of(blob), others) == pytest.approx(
            np.vdot(blob, variants.gathered(others))
        )


def test_a_chain_of_another_image_is_refused():
    pixels, filters = setting(0, (20, 20), (3, 3), 0)
    with pytest.raises(ValueError, match="another image"):
        filters.sample(pixels, 0, _core.HardCore((9, 9), (3, 3), 0))

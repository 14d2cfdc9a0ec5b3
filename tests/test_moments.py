"""Moments of patches, of all shifts and of the model, against their definitions."""

import numpy as np
import pytest

import onepath as op
from onepath import mtd

SUBSCRIPTS = {1: "ni->i", 2: "ni,nj->ij", 3: "ni,nj,nk->ijk"}


def outer_mean(rows, order, weights=None):
    weights = np.full(len(rows), 1 / len(rows)) if weights is None else weights
    factors = [rows * weights[:, None], *[rows] * (order - 1)]
    return np.einsum(SUBSCRIPTS[order], *factors, optimize=True)


def lagged_mean(data, lags):
    """The mean product of the data and its shifts, over the places where all are present."""
    reach = np.abs(lags).max(initial=0)
    padded = np.pad(data, reach, constant_values=np.nan)
    product = data.copy()
    for lag in lags.reshape(len(lags), data.ndim):
        product *= padded[tuple(map(slice, reach + lag, reach + lag + data.shape))]
    return np.nanmean(product)


@pytest.mark.parametrize(("count", "d"), [(1, 1), (7, 3), (3000, 8), (1111, 13), (600, 67)])
def test_tensors_match_their_definition(count, d):
    rows = np.random.default_rng(d).exponential(size=(count, d)) + np.arange(d) % 3
    found = mtd.moments(rows, threads=1)
    assert found.count == count
    for order in (1, 2, 3):
        np.testing.assert_allclose(found.tensor(order), outer_mean(rows, order), rtol=1e-11)
        np.testing.assert_allclose(mtd.moments(rows, order).tensor(order), found.tensor(order))
        central = outer_mean(rows - rows.mean(axis=0), order)
        np.testing.assert_allclose(found.tensor(order, central=True), central, atol=1e-11)
    assert mtd.moments(rows, threads=3).third.tobytes() == found.third.tobytes()


def test_image_patches_with_missing_samples():
    image = np.ma.masked_greater(np.random.default_rng(0).integers(0, 100, (61, 90), np.int16), 97)
    rows = mtd.patches(image, (2, 3)).reshape(-1, 6)
    whole = rows.data[~rows.mask.any(axis=1)].astype(float)
    found = mtd.moments(mtd.patches(image, (2, 3)))
    assert (found.count, found.size) == (len(whole), (2, 3))
    np.testing.assert_allclose(found.tensor(3), outer_mean(whole, 3))


def test_merged_updated_and_saved_tensors_equal_the_whole(tmp_path):
    rows = np.random.default_rng(0).exponential(size=(5000, 6))
    rows[3000:] += 40
    first, second = mtd.moments(rows[:3000]), mtd.moments(rows[3000:])
    first.save(tmp_path / "first.npz")
    for merged in (
        second + first,
        op.load(tmp_path / "first.npz").update(rows[3000:]),
        mtd.moments(iter(np.split(rows, [0, 1, 777, 3001]))),
    ):
        assert merged.count == 5000
        np.testing.assert_allclose(merged.tensor(3), outer_mean(rows, 3), rtol=1e-11)
    assert first.count == 3000


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((9,), (1,)),
        ((20_011,), (10,)),
        ((5000,), (29,)),
        ((150, 203), (3, 4)),
        ((700, 9), (4, 2)),
        ((5, 300), (1, 8)),
    ],
)
def test_autocorrelations_match_their_definition(shape, size, missing):
    rng = np.random.default_rng(0)
    data = 1000 + rng.exponential(size=shape)
    data[rng.random(shape) < missing] = np.nan
    found = mtd.autocorrelations(data, size, threads=1)
    assert found.count == np.isfinite(data).sum()
    assert found.values(1) == pytest.approx(np.nanmean(data))
    for order in (2, 3):
        expected = [lagged_mean(data - np.nanmean(data), lags) for lags in found.lags(order)]
        np.testing.assert_allclose(found.values(order, central=True), expected, atol=2e-6)
    assert (mtd.autocorrelations(data, size, threads=3).fold_table == found.fold_table).all()


@pytest.mark.parametrize(("shape", "size"), [((300_000,), (7,)), ((600, 500), (4, 3))])
def test_a_stream_of_chunks_equals_the_whole(shape, size, tmp_path):
    data = np.random.default_rng(0).exponential(size=shape)
    data.flat[::1001] = np.nan
    whole = mtd.autocorrelations(data, size)
    chunks = np.split(data, [100, 101, 103, 103, len(data) // 2, len(data) - 90])
    mtd.autocorrelations(iter(chunks[:-1]), size).save(tmp_path / "most.npz")
    streamed = op.load(tmp_path / "most.npz").update(chunks[-1], continues=True)
    assert (streamed._folds.counts.sum(axis=0) == whole._folds.counts.sum(axis=0)).all()
    np.testing.assert_allclose(streamed.tensor(3), whole.tensor(3), rtol=3e-5)


def test_tiny_chunks_and_masked_rows():
    data = np.random.default_rng(0).exponential(size=2000)
    streamed = mtd.autocorrelations(iter(data.reshape(-1, 2)), 5)
    assert (streamed.values(3) == mtd.autocorrelations(data, 5).values(3)).all()
    rows = [np.ma.masked_greater([1.0, 2, 100], 50), np.ma.array([1.0, 2, 3])]
    assert mtd.moments(rows).tensor(1).tolist() == [1, 2, 3]


def test_separate_recordings_add():
    first, second = np.random.default_rng(0).exponential(size=(2, 20_000))
    added = mtd.autocorrelations(first, 5) + mtd.autocorrelations(second, 5)
    joined = np.concatenate((first, [np.nan] * 4, second))
    expected = [lagged_mean(joined - np.nanmean(joined), lags) for lags in added.lags(3)]
    for found in (added, mtd.autocorrelations([first, second], 5)):
        np.testing.assert_allclose(found.values(3, central=True), expected, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_float32_with_an_offset_keeps_its_central_moments(scale):
    data = (scale * (1000 + np.random.default_rng(0).exponential(size=4_000_000))).astype(
        np.float32
    )
    exact = data.astype(float) / scale
    exact -= exact.mean()
    shifts = mtd.autocorrelations(data, 4)
    expected = [lagged_mean(exact, lags) for lags in shifts.lags(3)]
    np.testing.assert_allclose(shifts.values(3, central=True) / scale**3, expected, atol=1e-6)
    rows = exact.reshape(-1, 4)
    found = mtd.moments(data.reshape(-1, 4)).tensor(3, central=True) / scale**3
    np.testing.assert_allclose(found, outer_mean(rows - rows.mean(axis=0), 3), atol=1e-10)


def test_population_moments_have_their_exact_values():
    exact = mtd.population_moments([1, 2, 3, 4], activity=0.3)
    assert exact.tensor(1) == pytest.approx([1.57894737] * 4, abs=1e-8)
    row = [4.73684211, 3.34736842, 2.39052632, 2.03652632]
    assert exact.tensor(2)[0] == pytest.approx(row, abs=1e-8)
    assert exact.tensor(3)[0, 1, 3] == pytest.approx(3.65052632, abs=1e-8)
    mirrored = mtd.population_moments([4, 3, 2, 1], activity=0.3)
    np.testing.assert_allclose(mirrored.tensor(2), exact.tensor(2))


@pytest.mark.parametrize(("size", "activity"), [(1, 0.5), (2, 0.9), (7, 0.2), (5, 1)])
def test_population_moments_are_sums_over_the_stationary_law(size, activity):
    signal, law = np.random.default_rng(size).standard_normal(size), mtd.stationary(size, activity)
    clean = mtd.decode(np.argwhere(law), signal)
    noisy = mtd.population_moments(signal, activity=activity, sigma=2)
    mean, eye = outer_mean(clean, 1, law[law > 0]), np.eye(size)
    noise = {
        1: 0,
        2: eye,
        3: mean[:, None, None] * eye + mean[:, None] * eye[:, None] + mean * eye[..., None],
    }
    for order in (1, 2, 3):
        expected = outer_mean(clean, order, law[law > 0])
        np.testing.assert_allclose(noisy.tensor(order), expected + 4 * noise[order], atol=1e-12)
        np.testing.assert_allclose(noisy.tensor(order, sigma=2), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("signal", "shape"), [([1, -2, 3], 3_000_000), ([[1, -2], [0.5, 3]], (2000, 2000))]
)
def test_every_source_agrees_with_the_population_once_noise_is_taken_out(signal, shape):
    data, size = mtd.simulate(signal, shape, activity=0.3, sigma=1, rng=0).data, np.shape(signal)
    exact = mtd.population_moments(signal, activity=0.3)
    for found in (mtd.moments(mtd.patches(data, size)), mtd.autocorrelations(data, size)):
        for order in (2, 3):
            np.testing.assert_allclose(found.tensor(order, sigma=1), exact.tensor(order), atol=0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mtd.moments(np.ones((5, 3))) + mtd.moments(np.ones((5, 4))), "cannot be added"),
        (lambda: mtd.moments(np.ones((5, 3)), 2) + mtd.moments(np.ones((5, 3))), "cannot be added"),
        (lambda: mtd.moments(np.ones((5, 4))).update(np.ones((5, 2, 2))), "cannot be added"),
        (
            lambda: mtd.autocorrelations(np.ones(9), 3) + mtd.autocorrelations(np.ones(9), 2),
            "cannot be added",
        ),
        (lambda: mtd.moments(np.ones((2, 2500))), "116.42 GiB.*autocorrelations"),
        (lambda: mtd.autocorrelations(np.ones(999), 600).tensor(3), "GiB"),
        (lambda: mtd.autocorrelations(np.ones((99, 99)), (64, 64)), "likelihood"),
        (lambda: mtd.moments(np.ones(9)), "mtd.patches"),
        (lambda: mtd.moments(np.ones((5, 3)), 4), "1, 2 or 3"),
        (lambda: mtd.moments(np.ones((5, 3)), 2).tensor(3), "up to order 2"),
        (lambda: mtd.moments([[1, np.inf], [2, 3]]), "infinite"),
        (lambda: mtd.autocorrelations([1, np.inf, 2, 3], 2), "infinite"),
        (lambda: mtd.moments([[1, np.nan]]).tensor(1), "no usable sample"),
        (lambda: mtd.autocorrelations([np.nan] * 4, 2).tensor(1), "no usable sample"),
        (lambda: mtd.autocorrelations(np.ones((9, 9)), 3), r"size=\(rows, columns\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()

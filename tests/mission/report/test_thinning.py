import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mission.report.thinning import Thinner, path_rows


@settings(max_examples=40)
@given(st.integers(1, 20_000), st.integers(1, 40), st.integers(0, 100))
def test_every_spike_survives_on_its_own_tick(count, parts, seed):
    rng = np.random.default_rng(seed)
    times, values = np.arange(count) / 10, rng.uniform(-1, 1, (count, 2))
    values[rng.random(count) < 0.3, 1] = np.nan
    spikes = np.arange(rng.integers(count), count, count // 8 + 1)
    values[spikes] = rng.uniform(2, 9, (len(spikes), 1)) * [1, -1]
    thinner = Thinner(200)
    for rows in np.array_split(np.arange(count), min(parts, count)):
        thinner.add(times[rows], values[rows])
    kept_times, kept = thinner.result()

    assert len(kept) <= 204
    assert (np.diff(kept_times, axis=0) >= 0).all()
    for column in (0, 1):
        rows = (kept_times[:, column] * 10).round().astype(int)
        assert set(spikes) <= set(rows)
        np.testing.assert_array_equal(kept[:, column], values[rows, column])


def test_a_long_dropout_stays_a_gap():
    values = np.ones((10_000, 1))
    values[4000:5000] = np.nan
    thinner = Thinner(100)
    thinner.add(np.arange(10_000.0), values)
    times, kept = thinner.result()
    assert np.isnan(kept[(times > 4300) & (times < 4700)]).all() and np.isnan(kept).any()


def test_a_thinned_path_keeps_its_ends_and_its_excursions():
    path = np.linspace(0, 1, 50_000)[:, None] * np.ones(3)
    path[12_345, 1] = -5
    rows = path_rows(path, 500)
    assert len(rows) <= 510 and {0, 12_345, 49_999} <= set(rows)

import matplotlib
import pytest

import cases
import onepath as op
import physiology

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def easy():
    """A waveform, a short recording of it, and the blind fit."""
    truth, simulation = cases.recording(0, size=8, length=60_000, sigma=0.5)
    return truth, simulation, op.recover(simulation.data, 8)


@pytest.fixture(scope="session")
def ecg():
    if not cases.DATA.exists():
        pytest.skip("the real recordings are not here")
    return physiology.Ecg()


@pytest.fixture(scope="session")
def chain_files():
    if not cases.DATA.exists():
        pytest.skip("the real chains are not here")
    return cases.DATA / "chains"

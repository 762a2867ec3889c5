import json
import subprocess
import sys

import numpy as np
import pytest


def test_two_mirrored_devices_match_one(pytestconfig):
    """One test, since each worker of pytest would start the process again for a fixture."""
    command = [sys.executable, "-m", "tests.models.replicas"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    report = json.loads(done.stdout)

    assert len(report["models"]) == 3
    for name, result in report["models"].items():
        assert result["gap"] < 2e-3, name
        assert result["losses"][1] == pytest.approx(result["losses"][0], rel=1e-4), name

    # Clipping, weight decay and constraints do what Keras's own `apply_gradients` does on one device.
    [expected] = report["restrained"]["keras"]
    assert expected[0][0] == 0  # held at the constraint
    assert expected[2][0] == pytest.approx(0.9**5)  # only decayed
    for how in ("exchanged", "merged"):
        np.testing.assert_allclose(report["restrained"][how], [expected] * 2, atol=1e-3, err_msg=how)

    # Replicas that went different ways end equal, within the constraint, and with usable accumulators.
    rows, accumulators = report["merged"]
    assert rows[0] == rows[1]
    np.testing.assert_allclose(np.linalg.norm(rows[0], axis=1), 1, atol=1e-5)
    assert np.min(accumulators) > 0

    # Of 42 examples, one replica has all those with any loss.
    assert report["merged loss"] == [pytest.approx(sum((n - 1) ** 2 for n in range(21)) / 42, rel=1e-4)]

    assert report["batches"] == [1024, 2048]
    first, second = report["draws"]
    assert not set(first) & set(second)

import json
import subprocess
import sys

import pytest


def test_two_mirrored_devices_match_one(pytestconfig):
    command = [sys.executable, "-m", "tests.models.replicas"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    report = json.loads(done.stdout)
    first, second = report.pop("draws")
    assert not set(first) & set(second)
    merged = report.pop("merged")
    assert merged["equal"]
    assert merged["purity"] > 0.9
    assert report.pop("batches") == [2048, 4096]
    assert len(report) == 4
    for name, result in report.items():
        assert result["gap"] < 2e-3, name
        assert result["losses"][1] == pytest.approx(result["losses"][0], rel=1e-4), name

import os
import subprocess
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from tfwv import WordVectors
from tfwv.cli import cli

SCRIPT = Path(__file__).parents[2] / "pipelines/weekly_items.sh"


def test_a_week_continues_the_one_before(tmp_path):
    """The script's commands are recorded and then run in this process, which has TensorFlow already."""
    (tmp_path / "tfwv").write_text('#!/bin/sh\nprintf "%s\\t" "$@"; echo\n')
    (tmp_path / "tfwv").chmod(0o755)
    folder, random = tmp_path / "the job", np.random.default_rng(0)

    def run(week, items, steps=3):
        walks = (random.choice(items, (300, 1)) + np.arange(3)).tolist()
        rows = (f"v{visit},i{item}\n" for visit, walk in enumerate(walks) for item in walk)
        (tmp_path / "log.csv").write_text("visit,sku\n" + "".join(rows))
        command = [SCRIPT, folder, week, tmp_path / "log.csv", "--column", "sku", "--group-by", "visit"]
        path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        lines = subprocess.check_output(["bash", *command], env=path, text=True).splitlines()
        for line in lines[:steps]:
            assert CliRunner().invoke(cli, line.split("\t")[:-1], catch_exceptions=False).exit_code == 0
        return WordVectors.load(folder / "runs" / week)

    old = run("9", range(30), steps=1)
    run("10", range(10, 40), steps=1)
    new = run("10", range(10, 40))
    assert new.counts.sum() == 2 * old.counts.sum()
    np.testing.assert_array_equal(new["i3"], old["i3"])
    assert old.most_similar(new["i20"], top=1)[0][0] == "i20"
    assert new.recommend([["i37"]], top=1)[0][0][0] in ("i35", "i36", "i38", "i39")
    assert WordVectors.load(folder / "tables/10.parquet").words == new.words
    assert (folder / "serving/10/saved_model.pb").is_file()

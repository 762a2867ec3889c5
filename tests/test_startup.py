import os
import subprocess
import sys

WATCHED_COMMAND = """
import os, runpy, sys, threading

def watch(event, arguments):
    adds = event == "os.putenv" and arguments[0] not in os.environb
    if (adds or event == "os.unsetenv") and threading.active_count() > 1:
        print("UNSAFE", arguments[0], flush=True)

sys.addaudithook(watch)
runpy.run_module("tfwv", run_name="__main__")
"""


def test_no_variable_comes_or_goes_while_another_thread_may_read_the_environment(tmp_path):
    (tmp_path / "text.txt").write_text("the cat sat on the mat\n" * 50)
    flags = [tmp_path / "text.txt", "--out", tmp_path / "run", "--dim", "4", "--epochs", "1"]
    bare = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    result = subprocess.run(
        [sys.executable, "-c", WATCHED_COMMAND, "train", *flags], env=bare, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "UNSAFE" not in result.stdout

import errno
import fcntl
import os
import stat
import threading
from pathlib import Path

import pytest

from tfwv.errors import InputError
from tfwv.io import publish as publishing
from tfwv.io.publish import Kind, check_destination, publish, work_folder
from tfwv.io.staging import reading

RESULT = Kind("a result", files=("result", "extra", "parts/*.bin"))
OLD = {"result": "old", "extra": "old", "parts/a.bin": "old"}
NEW = {"result": "new", "parts/a.bin": "new", "parts/b.bin": "new"}
FOREIGN = {".git/HEAD": "main", "notes.txt": "mine", "parts/run/result": "kept inside"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_text() for name, file in files.items() if not name.startswith(".tfwv")}


def write(path, files=NEW, **options):
    with publish(path, RESULT, **options) as draft:
        fill(draft, files)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_file_appears_only_at_the_end_with_its_parents(tmp_path):
    target = tmp_path / "a" / "b" / "out.txt"
    check_destination(target)
    assert names(tmp_path) == []
    with publish(target) as draft:
        draft.write_text("whole")
        assert not target.exists()
    assert target.read_text() == "whole"
    assert names(target.parent) == ["out.txt"]


def test_replacing_needs_overwrite_and_changes_only_our_files(tmp_path):
    run = fill(tmp_path / "run", OLD | FOREIGN)
    with pytest.raises(InputError, match="--overwrite"):
        check_destination(run, RESULT)
    write(run, overwrite=True)
    assert contents(run) == NEW | FOREIGN
    assert names(tmp_path) == ["run"]
    assert names(run) == [".git", "notes.txt", "parts", "result"]


@pytest.mark.parametrize(
    ("error", "seen", "message"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left"), InputError, "Cannot write to .*run.*No space left"),
    ],
)
def test_a_failure_keeps_the_old_result(tmp_path, error, seen, message):
    run = fill(tmp_path / "run", OLD)

    def fail():
        with publish(run, RESULT, overwrite=True) as draft:
            fill(draft, NEW)
            raise error

    with pytest.raises(seen, match=message):
        fail()
    assert contents(run) == OLD
    assert names(run) == ["extra", "parts", "result"]


@pytest.mark.parametrize("path", [".", "thesis.tex"])
@pytest.mark.parametrize("kind", [RESULT, Kind("a poem", lambda path: False)])
def test_another_kind_of_thing_is_never_replaced(tmp_path, kind, path):
    (tmp_path / "thesis.tex").write_text("precious")
    with pytest.raises(InputError, match="never replaced"):
        check_destination(tmp_path / path, kind, overwrite=True)


@pytest.mark.parametrize(
    "source", ["run", "run/../run/extra", "link", "hard", "run/ex*", "run/extra/member.txt"]
)
def test_an_input_is_never_replaced(tmp_path, source):
    run = fill(tmp_path / "run", OLD | FOREIGN)
    (tmp_path / "link").symlink_to(run)
    (tmp_path / "hard").hardlink_to(run / "extra")
    with pytest.raises(InputError, match="being read"):
        write(run, overwrite=True, inputs=[tmp_path / source])
    write(run, overwrite=True, inputs=[run / "notes.txt", "https://example.org/a", ["tokens"]])


def test_permissions_are_kept_and_a_draft_is_private(tmp_path):
    run = fill(tmp_path / "run", OLD)
    for path, mode in {run: 0o750, run / "result": 0o600, run / "parts/a.bin": 0o640}.items():
        path.chmod(mode)
    write(run, overwrite=True)
    with publish(run / "result", overwrite=True) as draft:
        draft.write_text("newer")
        assert stat.S_IMODE(draft.parent.stat().st_mode) == 0o700
    modes = [
        stat.S_IMODE((run / name).stat().st_mode) for name in (".", "result", "parts/a.bin", "parts/b.bin")
    ]
    assert modes[:3] == [0o750, 0o600, 0o640]
    assert not modes[3] & 0o007


@pytest.mark.parametrize(
    "url", ["memory://bucket/run", Path("s3://me:secret@bucket/run"), "cache::gs://b/run"]
)
def test_a_url_is_refused_before_any_work(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="URL") as caught:
        check_destination(url, RESULT)
    assert "secret" not in str(caught.value)
    write(f"file://{tmp_path}/local")
    assert names(tmp_path) == ["local"]


def test_a_volume_under_an_unwritable_parent_is_filled_in_place(tmp_path, monkeypatch):
    volume = tmp_path / "volume"
    (volume / "lost+found").mkdir(parents=True)
    assert work_folder(volume, "work") == tmp_path / ".volume.work"
    monkeypatch.setattr(publishing, "_is_writable", lambda folder: folder != tmp_path)
    work_folder(volume, "work").mkdir()
    before = volume.stat()
    with publish(volume, RESULT) as draft:
        fill(draft, NEW)
        assert names(tmp_path) == ["volume"]
    assert contents(volume) == NEW
    assert os.path.samestat(before, volume.stat())
    with pytest.raises(InputError, match="not writable"):
        check_destination(tmp_path / "other", RESULT)


def test_a_file_as_parent_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_destination(tmp_path / "file" / "deep" / "run")


@pytest.mark.parametrize("moves", range(7))
def test_a_writer_killed_at_any_move_leaves_one_whole_version(tmp_path, monkeypatch, moves):
    run = fill(tmp_path / "run", OLD | FOREIGN)
    left, replace = iter(range(moves)), Path.replace

    def replace_until_killed(file, place):
        if next(left, None) is None:
            raise SystemExit
        replace(file, place)

    with monkeypatch.context() as killed:  # no move works from then on, so nothing is tidied up
        killed.setattr(Path, "replace", replace_until_killed)
        try:
            write(run, overwrite=True)
        except SystemExit:
            assert moves < 6
    with reading(run):
        assert contents(run) == (OLD if moves < 3 else NEW) | FOREIGN
    write(run, OLD, overwrite=True)
    assert names(run) == [".git", "extra", "notes.txt", "parts", "result"]


def test_a_result_that_the_first_release_had_moved_aside_comes_back(tmp_path):
    fill(tmp_path / ".run.partial" / "old", OLD)
    fill(tmp_path / ".run.partial" / "new" / "run", {"result": "half"})
    with pytest.raises(InputError, match="already exists"):
        check_destination(tmp_path / "run", RESULT)
    assert contents(tmp_path / "run") == OLD
    assert names(tmp_path) == ["run"]


def test_a_second_writer_is_refused(tmp_path):
    with publish(tmp_path / "out") as draft:
        draft.write_text("first")
        with pytest.raises(InputError, match="another process"):
            check_destination(tmp_path / "out")
    assert (tmp_path / "out").read_text() == "first"


def test_a_writer_waits_for_a_reader_whose_blocks_nest(tmp_path):
    run = fill(tmp_path / "run", OLD)
    writer = threading.Thread(target=write, args=[run], kwargs={"overwrite": True})
    with reading(run):
        writer.start()
        while not (run / ".tfwv.partial" / "old").exists():
            writer.join(0.005)
        writer.join(0.05)
        with reading(run):
            assert contents(run) == OLD
    with reading(run):
        assert (run / "result").read_text() == "new"
    writer.join()


def test_a_reader_that_tidies_up_is_not_taken_for_a_writer(tmp_path):
    run = fill(tmp_path / "run", OLD | {".tfwv.partial/lock": ""})
    lock = (run / ".tfwv.partial/lock").open()
    fcntl.flock(lock, fcntl.LOCK_SH)
    threading.Timer(0.05, lock.close).start()
    write(run, overwrite=True)
    assert contents(run) == NEW

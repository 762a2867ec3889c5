import pytest

from tfwv.errors import InputError
from tfwv.io.publish import check_destination, publish


def is_result(path):
    return (path / "result").is_file()


def make_result(folder, text):
    folder.mkdir(parents=True)
    (folder / "result").write_text(text)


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


def test_replacing_needs_overwrite(tmp_path):
    make_result(tmp_path / "run", "old")
    with pytest.raises(InputError, match="--overwrite"):
        check_destination(tmp_path / "run", replaces=is_result)
    with publish(tmp_path / "run", overwrite=True, replaces=is_result) as draft:
        make_result(draft, "new")
    assert (tmp_path / "run" / "result").read_text() == "new"
    assert names(tmp_path) == ["run"]


def test_a_failure_keeps_the_old_result(tmp_path):
    make_result(tmp_path / "run", "old")

    def fail():
        with publish(tmp_path / "run", overwrite=True, replaces=is_result) as draft:
            make_result(draft, "new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (tmp_path / "run" / "result").read_text() == "old"
    assert names(tmp_path) == ["run"]


@pytest.mark.parametrize("replaces", [None, is_result])
def test_another_kind_of_folder_is_never_replaced(tmp_path, replaces):
    (tmp_path / "thesis.tex").write_text("precious")
    with pytest.raises(InputError, match="never replaced"):
        check_destination(tmp_path, overwrite=True, replaces=replaces)


@pytest.mark.parametrize("path", [".", "..", ""])
def test_the_current_folder_is_never_replaced(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="current folder"):
        check_destination(path, overwrite=True, replaces=lambda _: True)


def test_an_empty_folder_is_filled(tmp_path):
    (tmp_path / "run").mkdir()
    with publish(tmp_path / "run") as draft:
        make_result(draft, "new")
    assert is_result(tmp_path / "run")


def test_a_file_as_parent_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_destination(tmp_path / "file" / "deep" / "run")


def test_a_result_moved_aside_by_a_killed_writer_comes_back(tmp_path):
    make_result(tmp_path / ".run.partial" / "old", "old")
    make_result(tmp_path / ".run.partial" / "new" / "run", "half")
    with pytest.raises(InputError, match="already exists"):
        check_destination(tmp_path / "run", replaces=is_result)
    assert (tmp_path / "run" / "result").read_text() == "old"
    assert names(tmp_path) == ["run"]


def test_a_second_writer_is_refused(tmp_path):
    with publish(tmp_path / "out") as draft:
        draft.write_text("first")
        with pytest.raises(InputError, match="another process"):
            check_destination(tmp_path / "out")
    assert (tmp_path / "out").read_text() == "first"

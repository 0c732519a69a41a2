import os
import threading

import pytest

from keepsight.core.errors import EndedEarlyError, KeepsightError
from keepsight.formats.drafts import empty_folder, safe_output


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def fail(path, text, **options):
    with pytest.raises(EndedEarlyError) as caught, safe_output(path, **options) as draft:
        draft.write_text(text)
        raise EndedEarlyError
    return " ".join(getattr(caught.value, "__notes__", ()))


@pytest.mark.parametrize("growing", [False, True])
def test_a_failure_replaces_neither_an_output_nor_a_partial_file(tmp_path, growing):
    path = tmp_path / "t.csv"
    assert fail(path, "", growing=growing) == "" and contents(tmp_path) == {}
    assert fail(path, "first", growing=growing) == ""
    assert "t.partial.csv" in fail(path, "second", growing=growing)
    assert "t.partial-2.csv" in fail(path, "third", growing=growing)
    assert fail(path, "", growing=growing) == ""
    assert contents(tmp_path) == {"t.csv": "first", "t.partial.csv": "second", "t.partial-2.csv": "third"}


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_success_writes_through_a_link_and_keeps_a_file_private(tmp_path):
    real = tmp_path / ("é" * 124 + ".csv")
    real.touch(0o600)
    (tmp_path / "link.csv").symlink_to(real)
    with safe_output(tmp_path / "link.csv") as draft:
        assert draft.stat().st_mode & 0o777 == 0o600
        draft.write_text("new")
        with safe_output(draft) as inner:
            assert inner == draft
    assert contents(tmp_path) == {real.name: "new", "link.csv": "new"}
    assert real.stat().st_mode & 0o777 == 0o600 and (tmp_path / "link.csv").is_symlink()


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    read = []
    reader = threading.Thread(target=lambda: read.append(pipe.read_text()), daemon=True)
    reader.start()
    with safe_output(pipe, growing=True) as draft:
        draft.write_text("rows")
    reader.join(30)
    assert read == ["rows"] and pipe.is_fifo()


@pytest.mark.skipif(os.name != "posix", reason="Windows refuses to replace an open file")
@pytest.mark.parametrize("fails", [False, True])
def test_a_run_that_another_overtakes_loses_no_row(tmp_path, fails):
    path = tmp_path / "t.csv"
    try:
        with safe_output(path, growing=True) as draft, draft.open("w", buffering=1) as slow:
            slow.write("slow\n")
            with safe_output(path, growing=True) as other:
                other.write_text("quick\n")
            slow.write("slow\n")
            assert path.read_text() == "quick\n"
            if fails:
                raise EndedEarlyError
    except EndedEarlyError:
        assert contents(tmp_path) == {"t.csv": "quick\n", "t.partial.csv": "slow\nslow\n"}
    else:
        assert contents(tmp_path) == {"t.csv": "slow\nslow\n"}


def test_a_folder_serves_one_run_and_goes_if_nothing_was_written(tmp_path):
    folder = tmp_path / "new" / "set"
    with empty_folder(folder), pytest.raises(KeepsightError, match="not empty"), empty_folder(folder):
        pass
    assert contents(tmp_path) == {}
    (tmp_path / ".DS_Store").touch()
    with empty_folder(tmp_path):
        pass
    assert contents(tmp_path) == {".DS_Store": ""}

import os

import pytest

from kvis.core.compiled import compiled
from kvis.core.errors import KvisError, explain, remedy
from kvis.core.files import write_atomically


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (KvisError("No class a\nb."), "No class a b."),
        (MemoryError(), "not enough memory"),
        (RuntimeError("two\n  lines"), "RuntimeError: two lines"),
    ],
)
def test_any_error_is_one_line(error, text):
    assert text in explain(error)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_writing_replaces_a_file_and_keeps_its_mode(tmp_path):
    path = tmp_path / "figure.svg"
    write_atomically(path, b"old")
    path.chmod(0o600)
    write_atomically(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["folder", "missing/figure.svg"])
def test_a_failed_write_leaves_nothing_behind(tmp_path, name):
    (tmp_path / "folder").mkdir()
    with pytest.raises(KvisError, match="Cannot write"):
        write_atomically(tmp_path / name, b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "figure.svg"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, b"new")
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


def test_compiling_needs_no_place_for_a_cache():
    def double(x):
        return 2 * x

    double.__code__ = double.__code__.replace(co_filename="a file that does not exist")
    assert compiled()(double)(4) == 8


def test_the_self_contained_app_does_not_send_its_user_to_a_pip_that_it_lacks(monkeypatch):
    assert remedy("heic", "pillow-heif") == "run `pip install pillow-heif`"
    monkeypatch.setattr("sys.frozen", True, raising=False)
    assert "extra `heic`, in place of the self-contained app" in remedy("heic", "pillow-heif")

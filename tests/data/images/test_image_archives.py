import shutil
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.data.images import files
from kvis.data.images.reading import is_images
from tests.data.images.support import parts, read, save, stripes, tree


def zipped(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def png(tmp_path):
    return save(tmp_path / "a.png").read_bytes()


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_as_its_folder_does(tmp_path, kind):
    stripes(tmp_path / "set/train", 3)
    stripes(tmp_path / "set/test", 2, seed=1)
    archive = tmp_path / shutil.make_archive(tmp_path / "set", kind, tmp_path / "set")
    assert is_images(archive)
    packed, loose = read(archive).dataset, read(tmp_path / "set").dataset
    assert parts(packed) == parts(loose)
    assert np.array_equal(packed.X, loose.X)
    assert len(read(archive / "test").dataset) == 4


def test_a_zip_may_hold_its_table_of_labels(tmp_path):
    (tree(tmp_path / "set", "1.png", "2.png") / "labels.csv").write_text("id,y\n1,cat\n2,dog\n")
    archive = tmp_path / shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    assert is_images(archive)
    assert parts(read(archive).dataset)[0] == {"1.png": "cat", "2.png": "dog"}


def test_a_zip_of_tables_is_not_images(tmp_path, png):
    tables = {"train.csv": "x,y\n1,a\n", "test.csv": "x,y\n2,a\n"}
    assert not is_images(zipped(tmp_path / "a.zip", tables))
    assert not is_images(zipped(tmp_path / "b.zip", tables | {"figure.png": png}))


def test_a_zip_from_a_mac_or_windows_has_the_same_classes(tmp_path, png):
    members = {"__MACOSX/cat/._1.png": b"\0\5", "cat/1.png": png, "dog\\1.png": png}
    data = read(zipped(tmp_path / "a.zip", members)).dataset
    assert parts(data)[0] == {"cat/1.png": "cat", "dog/1.png": "dog"}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch, kind):
    save(tmp_path / "set/a.bmp", np.zeros((1100, 1000), np.uint8))
    archive = tmp_path / shutil.make_archive(tmp_path / "set", kind, tmp_path / "set")
    assert archive.stat().st_size < 10_000
    monkeypatch.setattr(files, "MOST_UNPACKED_MEGABYTES", 1)
    with pytest.raises(KvisError, match="at most 1 MB when unpacked"):
        read(archive)


def test_a_zip_that_is_cut_short_says_so(tmp_path, png):
    archive = zipped(tmp_path / "a.zip", {"cat/1.png": png, "dog/1.png": png})
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(KvisError, match=r"a\.zip is damaged, or ends too early"):
        read(archive)

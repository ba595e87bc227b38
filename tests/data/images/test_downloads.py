"""Every source here is a server of the test's own, on this computer."""

import gzip
import hashlib
import shutil
import sys
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from threading import Event, Thread

import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.images.builtin import BUILT_IN, downloadable, load_built_in
from kvis.data.images.downloads import MNIST, Download, Published, cache_folder, fetch
from tests.data.images.support import idx, noise

CONTENTS = {
    "train-images-idx3-ubyte.gz": idx(noise(40, 28, 28)),
    "train-labels-idx1-ubyte.gz": idx([3, 4] * 20),
}
FILES = {name: gzip.compress(content) for name, content in CONTENTS.items()}
IMAGES = next(iter(FILES))
PIECE = 12_000  # bytes: three make the images


class Handler(BaseHTTPRequestHandler):
    """The first part of the path says how it behaves."""

    def do_GET(self):
        _, manner, name = self.path.split("/")
        self.server.asked.append(name)
        if manner == "missing":
            return self.send_error(404)
        content = FILES[name][::-1] if manner == "wrong" else FILES[name]
        wanted = None if manner == "unresumable" else self.headers["Range"]
        start = int(wanted.removeprefix("bytes=").rstrip("-")) if wanted else 0
        self.server.starts.append((name, start))
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(content) - start))
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        half = len(content) // 2
        end = {"cut": half, "stalled": half, "flaky": start + PIECE}.get(manner)
        self.wfile.write(content[start:end])
        if manner == "stalled":
            self.server.released.wait()
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.starts, server.released = [], [], Event()
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KVIS_CACHE", str(tmp_path))
    # gdown writes in pieces larger than these files, and waits for seconds before a retry.
    monkeypatch.setattr(import_module("gdown.download"), "CHUNK_SIZE", 100)
    monkeypatch.setattr("random.uniform", lambda low, high: low)
    return tmp_path / "tiny"


def md5(content):
    return hashlib.md5(content).hexdigest()


def source(server, *manners):
    mirrors = tuple(f"http://127.0.0.1:{server.server_port}/{manner}/" for manner in manners)
    files = tuple(Download(name, md5(FILES[name]), md5(CONTENTS[name])) for name in FILES)
    return Published("tiny", "Tiny", mirrors, files, ())


def held(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


def starts(server):
    return [start for name, start in server.starts if name == IMAGES]


def test_a_set_is_downloaded_once(server, folder, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "tiny", downloadable(source(server, "good")))
    for _ in range(2):
        data = finish(load_built_in("tiny")).dataset
        assert (len(data), data.classes, data.source) == (40, ("3", "4"), "tiny")
        del data  # or it would not be read again
    assert (held(folder), server.asked) == (FILES, list(FILES))


def test_the_next_mirror_stands_in_for_a_bad_one(server, folder):
    finish(fetch(source(server, "missing", "wrong", "cut", "good")))
    assert held(folder) == FILES


@pytest.mark.parametrize(
    ("manner", "cause"),
    [("missing", "Not Found"), ("wrong", "wrong checksum"), ("cut", "broke off")],
)
def test_a_failed_download_leaves_nothing_and_says_where_the_files_go(
    server, folder, manner, cause
):
    with pytest.raises(KvisError, match=cause) as caught:
        finish(fetch(source(server, manner)))
    assert all(part in str(caught.value) for part in (*FILES, f"put them in {folder}"))
    assert held(folder) == {}


def test_a_stalled_download_shows_its_share_and_can_be_cancelled(server, folder):
    steps = fetch(source(server, "stalled"))
    assert next(share for share in steps if share > 0.24) == pytest.approx(0.25, abs=0.01)
    steps.close()
    assert held(folder) == {}
    finish(fetch(source(server, "good")))
    assert held(folder) == FILES
    assert starts(server)[-1] == pytest.approx(len(FILES[IMAGES]) / 2, rel=0.05)


def test_after_each_break_a_download_goes_on_from_its_last_byte(server, folder):
    finish(fetch(source(server, "flaky")))
    assert (held(folder), starts(server)) == (FILES, [0, PIECE, 2 * PIECE])


@pytest.mark.parametrize(("manner", "share"), [("good", 0.5), ("unresumable", 0)])
def test_a_failed_download_is_taken_up_the_next_time(server, folder, manner, share):
    with pytest.raises(KvisError, match="broke off"):
        finish(fetch(source(server, "cut")))
    finish(fetch(source(server, manner)))
    assert held(folder) == FILES
    assert starts(server)[-1] == pytest.approx(share * len(FILES[IMAGES]), abs=100)
    assert not [path for path in (cache_folder() / "unfinished").iterdir() if path.is_dir()]


def test_a_damaged_unfinished_file_is_begun_again(server, folder):
    with pytest.raises(KvisError, match="broke off"):
        finish(fetch(source(server, "cut")))
    [part] = cache_folder().glob("unfinished/*/*")
    part.write_bytes(bytes(500))
    finish(fetch(source(server, "good")))
    assert held(folder) == FILES


def test_a_server_that_sends_too_much_is_dropped(server, folder, monkeypatch):
    monkeypatch.setattr("kvis.data.images.downloads.MOST_DOWNLOAD_MEGABYTES", 0.01)
    with pytest.raises(KvisError, match=r"\(the server sends too much\)"):
        finish(fetch(source(server, "good")))
    assert held(folder) == {}


def test_a_download_prints_nothing_and_leaves_no_temporary_file(
    server, tmp_path, monkeypatch, capfd
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    finish(fetch(source(server, "wrong", "cut", "good")))
    steps = fetch(replace(source(server, "stalled"), name="other"))
    next(share for share in steps if share)
    steps.close()
    assert (list(scratch.iterdir()), *capfd.readouterr()) == ([], "", "")


@pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's folders")
def test_the_cache_is_where_the_docs_say(tmp_path, monkeypatch):
    monkeypatch.delenv("KVIS_CACHE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_folder() == tmp_path / "xdg/kvis"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_folder() == tmp_path / ".cache/kvis"


def test_local_files_count_by_their_contents(server, folder):
    folder.mkdir()
    (folder / IMAGES).write_bytes(gzip.compress(CONTENTS[IMAGES], compresslevel=0))
    (folder / "train-labels-idx1-ubyte").write_bytes(CONTENTS["train-labels-idx1-ubyte.gz"])
    assert finish(fetch(source(server, "good"))) == folder
    assert server.asked == []


def test_a_damaged_file_in_the_cache_is_fetched_again(server, folder):
    folder.mkdir()
    (folder / IMAGES).write_bytes(FILES[IMAGES][:-20])
    with pytest.raises(KvisError, match=f"the {IMAGES} in the cache has a wrong checksum"):
        finish(fetch(source(server, "missing")))
    finish(fetch(source(server, "good")))
    assert held(folder) == FILES
    (folder / IMAGES[:-3]).write_bytes(idx(noise(1, 2, 2)))
    with pytest.raises(KvisError, match="its checksum differs"):
        finish(fetch(source(server, "good")))


def test_a_cache_that_cannot_be_written_is_named(server, folder):
    folder.touch()
    with pytest.raises(KvisError, match=f"Cannot write .*{IMAGES}"):
        finish(fetch(source(server, "good")))


def test_the_checksums_are_those_of_mnist(server, public_data, tmp_path):
    shutil.copytree(public_data / "mnist", tmp_path / "mnist", copy_function=shutil.copyfile)
    (tmp_path / "mnist").chmod(0o755)
    local = replace(MNIST, mirrors=source(server, "missing").mirrors)
    assert (finish(fetch(local)), server.asked) == (tmp_path / "mnist", [])

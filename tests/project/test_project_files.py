"""Files of format 1 open for good, and any other file is refused and left alone."""

import io
import json
import struct
from functools import reduce
from operator import getitem
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.plots import plots_for
from kvis.plots.camera import Camera
from kvis.plots.findings import is_stale
from kvis.project import read_project, write_project
from kvis.project.encoding import encode

# Never write these again: they stand for the files that users have.
VERSION_1 = Path(__file__).parents[1] / "lab" / "version-1"
DRAWING, TABLE = VERSION_1 / "drawing-svm.kvis", VERSION_1 / "table-mlp.kvis"


def members_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def arrays_of(path):
    with np.load(path) as archive:
        return {name: archive[name] for name in archive if name != "project.json"}


def test_a_drawing_of_format_1_opens_whole():
    project = read_project(DRAWING)
    experiment, layout = project.experiment, project.layout
    data, model, trained = experiment.data, experiment.model, experiment.trained
    assert (len(data), data.classes, data.features) == (25, ("A", "猫"), ("x₁", "x₂"))
    assert (data.ids[[0, -1]].tolist(), data.X[-1].tolist()) == ([1, 25], [0.5, 1.5])
    assert (experiment.recipe.preset, experiment.recipe.seed, experiment.touched) == (
        "xor",
        7,
        True,
    )
    assert (model.kernel.name, model.kernel.degree, model.kernel.gamma) == ("poly", 2, "scale")
    assert (model.kernel.coef0, model.C, model.class_weight) == (1, 3, (("猫", 2),))
    assert (experiment.preparation.holdout, experiment.held_out.sum()) == (0.25, 6)
    assert (layout.panes, layout.maximised) == (("lift", "points", "roc", "input"), 2)
    assert (layout.splits, layout.size, layout.lifted) == ((0.4, 0.6, 0.3), (900, 700), 0.5)
    assert layout.cameras == {"lift": Camera(30, 15, 1.5, (0.1, -0.2))}
    assert (layout.viewpoint.extent, layout.viewpoint.pair) == ((-3, 3, -2, 2), (0, 1))
    assert (trained.ending, trained.step, trained.readings[-1].step) == ("converged", 154, 154)
    assert [len(part) for part in trained.alignment] == [19] * 2

    saved = arrays_of(DRAWING)
    gram = (saved["model/gamma"] * saved["model/vectors"] @ data.X.T + 1) ** 2
    f = saved["model/coefficients"] @ gram - saved["model/biases"]
    assert trained.fitted.scores(data.X) == pytest.approx(f)
    assert trained.fitted.predict(np.array([(1, 1), (1, -1)])).tolist() == [0, 1]


def test_a_table_of_format_1_opens_whole():
    project = read_project(TABLE)
    experiment, plane = project.experiment, project.layout.viewpoint.plane
    data, model, trained = experiment.data, experiment.model, experiment.trained
    assert (len(data), data.source, data.classes) == (30, "survey.csv", ("no", "maybe", "yes"))
    assert data.features == ("age", "pay", "town = Bath", "town = Köln")
    assert (data.schema.label, data.schema.fill_blanks, data.schema.named) == ("answer", True, True)
    assert data.schema.file_columns == ("age", "pay", "town", "answer")
    assert np.argwhere(data.blanks).tolist() == [[3, 0], [4, 2], [4, 3]]
    assert (model.hidden, model.activation, model.dropout) == ((4, 3), "relu", 0.1)
    assert (experiment.preparation.scale, experiment.held_out.sum()) == ("standard", 6)
    assert (plane.columns, plane.axes, project.layout.viewpoint.pair) == (
        (1, 0),
        ("pay", "age"),
        None,
    )
    assert (trained.ending, trained.step, len(trained.readings)) == ("finished", 12, 13)

    saved = arrays_of(TABLE)
    h = (data.X - saved["scaler/centre"]) / saved["scaler/spread"]
    for layer in range(3):
        logits = h @ saved[f"model/weights{layer}"].T + saved[f"model/biases{layer}"]
        h = logits.clip(min=0)
    assert trained.fitted.scores(data.X) == pytest.approx(logits.T)
    right = logits.argmax(axis=1) == data.y
    assert right[~experiment.held_out].mean() == trained.readings[-1].training.metric > 0.5


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.kvis")), ids=lambda path: path.stem)
def test_saving_a_file_of_format_1_again_loses_nothing_and_every_view_draws(path, tmp_path):
    project = read_project(path)
    copy = finish(write_project(project, tmp_path / "copy.kvis"))
    before, after = arrays_of(path), arrays_of(copy)
    np.testing.assert_equal({name: after[name] for name in before}, before)
    assert_kept(*map(manifest_of, (path, copy)))
    plots = plots_for(project.experiment.kind)
    hints = {plot.name: plot.draw(project.context()).hint for plot in plots}
    assert not any(hints[plot.name] for plot in plots if not plot.group)
    assert not any(hints.get(view) for view in project.layout.panes)


def manifest_of(path):
    """Without what only says which release wrote it."""
    return json.loads(members_of(path)["project.json"]) | {"written_by": "", "version": 0}


def assert_kept(old, new):
    """A later release may write more keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, new[key])
    else:
        assert old == new


def refusal(path):
    content = path.read_bytes()
    with pytest.raises(KvisError, match=f"^{path.name} is ") as caught:
        read_project(path)
    assert "\n" not in str(caught.value)
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, content)]
    return str(caught.value)


@pytest.fixture
def altered(tmp_path):
    def write(members=(), source=DRAWING, **entries):
        """A member of None is left out. An entry's name is its path, joined by __."""
        content = members_of(source)
        manifest = json.loads(content["project.json"])
        for name, value in entries.items():
            *outer, last = name.split("__")
            reduce(getitem, outer, manifest)[last] = value
        content |= {"project.json": json.dumps(manifest)} | dict(members)
        with ZipFile(tmp_path / "bad.kvis", "w") as archive:
            for name, member in content.items():
                if isinstance(member, np.ndarray):
                    with archive.open(name, "w") as file:
                        np.save(file, member)
                elif member is not None:
                    archive.writestr(name, member)
        return tmp_path / "bad.kvis"

    return write


def test_a_truncated_file_is_refused(tmp_path):
    content, path = DRAWING.read_bytes(), tmp_path / "bad.kvis"
    for length in (*range(0, len(content), 97), len(content) - 1):
        path.write_bytes(content[:length])
        assert "is not a kvis project (it is no zip, or not a whole one)" in refusal(path)


def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path):
    content, path, refused = DRAWING.read_bytes(), tmp_path / "bad.kvis", 0
    sound = encode(read_project(DRAWING))
    for place in range(0, len(content), 23):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            np.testing.assert_equal(encode(read_project(path)), sound)
        except KvisError:
            refused += 1
    assert refused > len(content) / 23 / 2


def test_a_missing_member_is_named(altered):
    for name in members_of(DRAWING):
        assert f"{name.removesuffix('.npy')}' is missing" in refusal(altered({name: None}))


@pytest.mark.parametrize(
    "entries",
    [
        {"format": "another"},
        {"version": 0},
        {"version": "1"},
        {"model": "boosting"},
        {"model": "mlp"},
        {"settings__C": -1},
        {"settings__kernel": "cubic"},
        {"preparation__holdout": 2},
        {"data__classes": ["A"]},
        {"data__classes": ["A", "A"]},
        {"data__classes": ["A", 2]},
        {"data__inputs": []},
        {"trained__ending": "soon"},
        {"layout__panes": ["input"] * 4},
        {"layout__extent": [0, 0, 0, 1]},
        {"layout__lifted": float("nan")},
        {"layout__pair": [1, 0]},
        {"layout__hidden": ["everything"]},
        {"layout__hidden": "margins"},
        {"figure": {"timing": {"frames": 601}}},
        {"figure": {"timing": {"per_second": 0}}},
        {"layout": None},
        {"left_out": ["a"] * 3},
        {"left_out": ["a" * 301]},
        {"left_out": [1]},
        {"left_out": "ab"},
        {"kept_labels": [[1]]},
        {"kept_labels": [[-1, 0]]},
        {"kept_labels": [[1, "a"]]},
    ],
    ids=str,
)
def test_a_wrong_entry_is_refused(altered, entries):
    assert "is damaged" in refusal(altered(**entries))


@pytest.mark.parametrize(
    ("members", "entries", "cause"),
    [
        ({"project.json": "{"}, {}, "project.json is garbled"),
        ({"project.json": b"\xff\xfe\xfd"}, {}, "project.json is garbled"),
        ({"project.json": "[]"}, {}, "project.json holds a wrong value"),
        ({"data/X.npy": b"?"}, {}, "data/X.npy is garbled"),
        ({}, {"version": "1"}, "project.json holds a wrong value"),
        ({}, {"layout": None}, "project.json holds a wrong value"),
        ({}, {"layout__pair": [1]}, "project.json holds a wrong value"),
        ({}, {"model": "boosting"}, "model must be one of svm, mlp"),
        ({}, {"settings__kernel": "cubic"}, "kernel must be one of linear, poly"),
        ({}, {"settings__depth": 3}, "there is no setting 'depth'"),
    ],
)
def test_the_cause_is_in_plain_words(altered, members, entries, cause):
    assert f"is not a kvis project ({cause}" in refusal(altered(members, **entries))


@pytest.mark.parametrize("source", [DRAWING, TABLE], ids=lambda path: path.stem)
def test_an_array_of_another_shape_or_with_infinities_is_refused(altered, source):
    for name, array in arrays_of(source).items():
        for wrong in array[..., None], np.full(array.shape, np.inf), array.astype(str):
            assert "is damaged" in refusal(altered({f"{name}.npy": wrong}, source))


@pytest.mark.parametrize("name", ["data/y", "model/labels", "model/counts", "model/support_keys"])
def test_an_index_that_points_nowhere_is_refused(altered, name):
    assert "wrong values" in refusal(altered({f"{name}.npy": arrays_of(DRAWING)[name] + 99}))


def test_nothing_is_unpickled_and_a_header_cannot_claim_memory(altered):
    assert "does not hold numbers" in refusal(altered({"data/X.npy": np.array([{}], dtype=object)}))
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 2)}
    np.lib.format.write_array_header_1_0(header, claim)
    assert "is damaged" in refusal(altered({"data/X.npy": header.getvalue()}))


def test_arrays_from_a_computer_of_the_other_byte_order_open(altered):
    X = arrays_of(DRAWING)["data/X"]
    path = altered({"data/X.npy": np.asfortranarray(X.astype(">f8"))})
    np.testing.assert_array_equal(read_project(path).experiment.data.X, X, strict=True)


def test_a_newer_file_asks_for_an_update_whatever_it_holds(altered):
    message = refusal(altered({"data/X.npy": b"?"}, version=3, model="future"))
    assert "from a newer kvis (format 3; this one reads up to 2). Update kvis" in message


@pytest.mark.parametrize(
    ("size", "limit"), [(1001e6, "1,000 MB unpacked"), (51e6, "50 MB in project.json")]
)
def test_an_oversized_file_is_refused_before_it_is_unpacked(tmp_path, size, limit):
    content = bytearray(DRAWING.read_bytes())
    # The unpacked size of the first member, project.json, in the zip's directory.
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, int(size))
    (tmp_path / "big.kvis").write_bytes(content)
    assert f"too large: kvis reads at most {limit}" in refusal(tmp_path / "big.kvis")


def test_a_project_too_large_to_open_is_not_written(tmp_path, monkeypatch):
    project = read_project(DRAWING)
    monkeypatch.setattr("kvis.project.archive.MOST_UNPACKED_MEGABYTES", 0.001)
    with pytest.raises(KvisError, match="MB unpacked"):
        finish(write_project(project, tmp_path / "a.kvis"))
    assert not list(tmp_path.iterdir())


def test_the_lab_of_format_1_opens_whole():
    project = read_project(VERSION_1 / "lab.kvis")
    layout, viewpoint = project.layout, project.layout.viewpoint
    assert (project.experiment.model.C, layout.pin.experiment.model.hidden) == (np.inf, (8,))
    assert (viewpoint.probe, viewpoint.bumps, viewpoint.chosen) == ((0.5, -0.25), 3, (4, 7))
    assert (viewpoint.order, viewpoint.maps) == (("role", False), ("dot(s, t)", "x", "-x"))
    assert layout.findings["cover"].arrays["trials"].tolist() == [20] * 10
    context = project.context()
    assert context.pinned.fitted
    assert not any(is_stale(context, finding) for finding in layout.findings.values())


def test_images_of_format_1_open_whole():
    experiment = read_project(VERSION_1 / "images-fried.kvis").experiment
    data, trained = experiment.data, experiment.trained
    assert (len(data), len(data.unsorted), data.shape) == (18, 1, (1, 8, 8))
    assert data.batch().original(0).size == (28, 28)
    score = experiment.task.evaluate(
        trained.fitted, data.X[~experiment.held_out], data.y[~experiment.held_out]
    )
    assert score.loss == pytest.approx(trained.readings[-1].training.loss, abs=1e-4)

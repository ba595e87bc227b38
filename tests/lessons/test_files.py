import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.export.handout import save_handout
from kvis.lessons.lesson import LESSON, Lesson, Step, opened, read_picture
from kvis.lessons.tasks import Condition, Task
from kvis.models.pretrained.model import PretrainedSettings
from kvis.project import Project
from tests.engine.digits import digits
from tests.lessons.support import MARKUP, TANGLE, saved, seven, small_lesson

VERSION_1 = Path(__file__).parent.parent / "lab" / "version-1" / "week.kvislesson"


def rewritten(path, change):
    with ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(members["lesson.json"])
    change(manifest)
    with ZipFile(path, "w") as new:
        for name, content in (members | {"lesson.json": json.dumps(manifest)}).items():
            new.writestr(name, content)
    return path


@pytest.mark.parametrize("source", ["today", "format 1"])
def test_a_lesson_opens_whole(source, tmp_path):
    lesson = small_lesson()
    again = LESSON.read(saved(lesson, tmp_path) if source == "today" else VERSION_1)
    assert again.title == lesson.title
    for old, new in zip(lesson.steps, again.steps, strict=True):
        for field in ("title", "text", "controls", "tool", "start", "task"):
            assert getattr(old, field) == getattr(new, field)
        if old.project:
            assert np.array_equal(old.project.experiment.data.X, new.project.experiment.data.X)
            assert old.project.experiment.model == new.project.experiment.model
            assert old.project.layout.boxes((9, 9)) == new.project.layout.boxes((9, 9))
    assert opened(again.steps[0].picture).getpixel((5, 5)) == (255, 0, 0)
    assert again.steps[2].project.experiment is again.steps[3].project.experiment


def test_steps_share_their_images_on_disk_and_in_memory(tmp_path):
    steps = [Step("", "", Project(digits(name))) for name in ("cnn", "svm", "mlp")]
    counts = []
    for some in (steps[:1], steps):
        with ZipFile(path := saved(Lesson("", tuple(some)), tmp_path)) as archive:
            counts.append(len(archive.namelist()))
    assert counts[0] == counts[1]
    assert len({id(step.project.experiment.data.X) for step in LESSON.read(path).steps}) == 1


def test_infinity_survives_in_a_task(tmp_path):
    task = Task("Harden it.", (Condition("setting:C", "is", np.inf),))
    assert LESSON.read(saved(Lesson("", (Step(task=task),)), tmp_path)).steps[0].task == task


def test_a_lesson_cannot_name_a_network_to_load(tmp_path):
    with pytest.raises(KvisError, match="loads a network"):
        Step(project=Project(replace(digits(), model=PretrainedSettings())))
    model = {"model": "pretrained", "settings": {"source": str(tmp_path)}}
    path = rewritten(
        saved(small_lesson(), tmp_path), lambda m: m["steps"][2]["project"].update(model)
    )
    with pytest.raises(KvisError, match="cannot hold the model"):
        LESSON.read(path)


@pytest.mark.parametrize(
    "change",
    [
        {"picture": "/etc/passwd"},
        {"picture": "../outside"},
        {"text": 7},
        {"text": "x" * 10_001},
        {"title": "\ud800"},
        {"start": "run"},
        {"controls": "C"},
        {"arrays": {}},
        {"task": {"text": "", "answer": "", "when": [["__import__", "is", 1]]}},
        {"task": {"text": "", "answer": "", "when": [["points", "<", 1]]}},
        {"task": {"text": "", "answer": "", "when": [["points", "is", [1]]]}},
    ],
    ids=str,
)
def test_a_wrong_step_is_refused(change, tmp_path):
    path = rewritten(saved(small_lesson(), tmp_path), lambda m: m["steps"][1].update(change))
    with pytest.raises(KvisError, match=r"week 3\.kvislesson is damaged, or is not a kvis lesson"):
        LESSON.read(path)


def test_a_damaged_picture_is_named_in_plain_words(tmp_path):
    with pytest.raises(KvisError, match=r"not saved, as it would not open \(a picture is garbled"):
        saved(Lesson("", (Step(picture=b"no picture"),)), tmp_path)


def test_a_newer_format_and_a_repeated_array_are_refused(tmp_path, monkeypatch):
    path = saved(small_lesson(), tmp_path)
    monkeypatch.setattr("kvis.lessons.lesson.MOST_UNPACKED_MEGABYTES", 0.05)
    assert LESSON.read(path)

    def repeat(manifest):
        step = manifest["steps"][2]
        step["arrays"]["more"] = step["arrays"]["data/lots"]
        manifest["steps"] += [step] * 100

    with pytest.raises(KvisError, match="too large"):
        LESSON.read(rewritten(path, repeat))
    with pytest.raises(KvisError, match="newer kvis"):
        LESSON.read(rewritten(path, lambda manifest: manifest.update(version=3)))


def test_a_photo_is_kept_upright_small_and_without_its_metadata(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Secret Camera"})
    Image.new("RGB", (4800, 1200), "blue").save(tmp_path / "photo.jpg", exif=exif)
    picture = read_picture(tmp_path / "photo.jpg")
    assert opened(picture).size == (600, 2400)
    assert b"Secret" not in picture
    (tmp_path / "notes.png").write_text("no picture")
    with pytest.raises(KvisError, match=r"notes\.png cannot be read as a PNG"):
        read_picture(tmp_path / "notes.png")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_the_handout_has_the_text_the_figures_and_the_answers(tmp_path):
    tangled = seven().with_data(seven().data.relabelled(np.array([2]), 1))
    lesson = small_lesson()
    lesson = lesson.spliced(
        4, 4, Step("No margin", "", Project(tangled, lesson.steps[1].project.layout))
    )
    main(["export", str(saved(lesson, tmp_path)), str(out := tmp_path / "handout.pdf")])
    text = subprocess.check_output(["pdftotext", "-raw", out, "-"], text=True)
    text = "".join(text.split())
    expected = lesson.title, MARKUP, "2. Margin", "Input space", "2.121", TANGLE.text, "Gallery"
    place = 0
    for words in (*expected, "No margin", "Answers", TANGLE.answer):
        place = text.index("".join(words.split()), place)
    assert b"/Subtype /Image" in out.read_bytes()


def test_an_empty_lesson_has_no_handout(tmp_path):
    with pytest.raises(KvisError, match="no steps"):
        finish(save_handout(Lesson(), tmp_path / "none.pdf"))

"""Pages in headless Chromium with the network off, worked with the mouse and the keys."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from sklearn.svm import SVC

from kvis.core.palette import CLASS_COLOURS, DARK, LIGHT, rgb
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment
from kvis.kernels import ExplicitMap, Linear
from kvis.lessons.lesson import Step
from kvis.lessons.tasks import Condition, Task
from kvis.models.svm.settings import SvmSettings
from tests.engine.support import preset
from tests.export.web.browser import Browser
from tests.export.web.support import lesson_page, showing
from tests.lessons.support import TANGLE, seven

pytestmark = pytest.mark.slow
BOWL = preset(SvmSettings(ExplicitMap("x1, x2, x1^2 + x2^2"), C=100), "circles", 24)
BLOBS = preset(SvmSettings(Linear(), C=0.01), "blobs", 20)
NAMES = "</script><b>a", "<a href=x>%{x}", "$x$ &amp; y", "שלום <i>"
ODD = Dataset.of(seven().data.X, seven().data.y, NAMES[:2], NAMES[2:])
LIFT, SWEEP, TRAINING, TEXT, CHOICE, NUMBER = range(1, 7)
# In the window, of each point of the first plotly figure.
SPOTS = """const trace = document.querySelector(".current .trace:has(.point)");
    return [...trace.querySelectorAll(".point")].map((point) => point.getBoundingClientRect())
        .map((box) => [box.x + box.width / 2, box.y + box.height / 2])"""
BOUNDARY = """const { x, y } = document.querySelector(".current .plot").data
        .find(({ line }) => line?.width == 2 && line.color == "rgba(27,34,48,1)");
    return [...x].map((along, i) => [along, y[i]]).filter(([along]) => !isNaN(along))"""
END_OF_ACCURACY = """for (const plot of document.querySelectorAll(".current .plot")) {
        const curve = plot.data.find(({ names, y }) => /accuracy/i.test(names?.[1]) && y.at(-1));
        if (!curve) continue;
        const [{ xaxis, yaxis }, { x, y }] = [plot._fullLayout, plot.getBoundingClientRect()];
        const [across, down] = [xaxis.l2p(curve.x.at(-1)), yaxis.l2p(curve.y.at(-1))];
        return [x + xaxis._offset + across - 3, y + yaxis._offset + down + 2];
    }"""
SCENE = 'document.querySelector(".current .solid")'


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    lift = Task("Lift it.", (Condition("lifted", "at least", 0.99),), "A plane cuts the bowl.")
    raise_c = Task("Set C to 7.", (Condition("setting:C", "is", 7),), "The margin narrows.")
    train = Task("Train it.", (Condition("ended", "is", "yes"),))
    odd = showing(Experiment(ODD, SvmSettings(ExplicitMap("x1, x2, x1*x2"))), "input", "confusion")
    return lesson_page(
        tmp_path_factory.mktemp("web") / "lesson.html",
        Step("Lift", "$$x^2$$", showing(BOWL, "input", "lift", lifted=0.0), task=lift),
        Step("Sweep", "", showing(BLOBS, "input", "surface"), ("C", "result"), task=raise_c),
        Step(
            "Train",
            "",
            showing(seven(), "curves", "maths"),
            ("transport",),
            start="wait",
            task=train,
        ),
        Step(NAMES[0], "\n".join(NAMES[:2]), odd, task=TANGLE),
        Step("Choose", task=Task("Which?", answer="Because.", choices=("$1$", "<b>2"), right=1)),
        Step("Count", task=Task("How much?", answer="Two thirds.", number=-0.667, within=0.001)),
        title="</title>" + NAMES[0],
    )


@pytest.fixture(scope="module")
def chromium(page):
    browser = Browser()
    yield browser.open(page.path, CHOICE)
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []


def picture(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot_as_png)).convert("RGB")) / 255


def numbers(text):
    return [
        float(n.replace("−", "-")) for n in re.findall(r"(?<![\w.])[−+]?\d[\d.]*(?:e−?\d+)?", text)
    ]


def is_solved(browser):
    return "solved" in browser.one(".task").get_attribute("class")


def marker_in(browser, element, label):
    """A pixel of the window in the topmost marker of this class."""
    rows, columns = np.nonzero(
        np.abs(picture(element) - rgb(CLASS_COLOURS[label])).max(axis=2) < 0.01
    )
    return element.rect["x"] + columns[0], element.rect["y"] + rows[0] + 2


def test_the_lift_rises_to_the_true_heights_and_the_boundary_comes_last(browser):
    browser.go(LIFT)
    lift, heights = (
        browser.one('[data-view="lift"]'),
        f"return {SCENE}.data.filter(t => t.vertexcolor)[0].z",
    )
    assert "boundary" not in lift.text
    assert np.ptp(browser.run(f"return [...(() => {{ {heights} }})()]")) == 0
    browser.slide("Lift", 0.4)
    assert not is_solved(browser)
    assert "boundary" not in lift.text
    browser.slide("Lift", 1)
    assert is_solved(browser)
    assert "boundary" in lift.text
    assert "A plane cuts the bowl." in browser.one(".task").text

    X, y = BOWL.data.X, BOWL.data.y
    lifted = np.c_[X, (X**2).sum(axis=1)]
    f = SVC(kernel="linear", C=100, tol=1e-9).fit(lifted, y).decision_function(lifted)
    *_, place, verdict = browser.hover(*marker_in(browser, browser.one(".overlay"), 0)).splitlines()
    row = np.abs(lifted - numbers(place.split("=")[1])).sum(axis=1).argmin()
    assert numbers(place.split("=")[1]) == pytest.approx(lifted[row], rel=1e-3)
    assert numbers(verdict) == pytest.approx([f[row]], rel=0.01)


def test_a_scene_turns_and_zooms_and_keeps_its_camera_while_a_slider_moves(browser):
    def camera():
        scene = browser.run(f"return {SCENE}.layout.scene")
        eye, centre = (
            np.array([scene["camera"][part][a] for a in "xyz"]) for part in ("eye", "center")
        )
        x, y, _ = eye - centre
        return np.degrees(np.arctan2(x, -y)), scene["aspectratio"]["x"]

    browser.go(SWEEP)
    overlay, (azimuth, size) = browser.one(".overlay"), camera()
    before = picture(overlay)
    assert azimuth == pytest.approx(showing(BLOBS, "surface").layout.camera("surface").azimuth)
    assert (np.ptp(before, axis=2) > 0.04).mean() > 0.08  # WebGL has drawn the surface
    browser.drag(overlay, (0, 0), (50, 0), (100, 0))
    browser.act().scroll_from_origin(ScrollOrigin.from_element(overlay), 0, -120).perform()
    browser.settle()
    turned = camera()
    assert turned[0] == pytest.approx(azimuth - 40)
    assert turned[1] > 1.1 * size
    assert np.abs(picture(overlay) - before).mean() > 0.01
    browser.slide("C", 0.5)
    assert camera() == pytest.approx(turned)
    browser.click(".reset:not([hidden] *)")
    assert camera() == pytest.approx((azimuth, size))


def test_each_value_of_a_slider_shows_the_model_that_scikit_learn_finds(browser):
    browser.go(SWEEP)
    X, y, seen = BLOBS.data.X, BLOBS.data.y, set()
    for move in (lambda: browser.slide("C", 0.2), lambda: browser.click("summary")):
        move()
        seen.add(C := float(browser.one("output").text))
        oracle = SVC(kernel="linear", C=C, tol=1e-9).fit(X, y)
        rows = dict(zip(*([e.text for e in browser.all(tag)] for tag in ("dt", "dd")), strict=True))
        [margin] = (text for label, text in rows.items() if label.startswith("Margin"))
        assert numbers(margin) == pytest.approx([2 / np.linalg.norm(oracle.coef_)], rel=2e-3)
        label, x1, x2, verdict = browser.hover(*browser.run(SPOTS)[3]).splitlines()
        row = np.abs(X - numbers(f"{x1} {x2}")).sum(axis=1).argmin()
        assert numbers(f"{x1} {x2}") == pytest.approx(X[row], rel=1e-3)
        assert label == f"class: {'AB'[y[row]]}"
        assert numbers(verdict) == pytest.approx(oracle.decision_function(X[[row]]), rel=0.01)
        line = np.array(browser.run(BOUNDARY))
        assert np.abs(oracle.decision_function(line)).max() < 0.01
    assert len(seen - {0.01}) == 2
    assert C == 7
    assert "You can do this here, with C below." in browser.one(".task").text


def test_the_training_slider_starts_untrained_and_ends_at_the_solution(browser):
    browser.go(TRAINING)
    assert numbers(browser.one("output").text) == [0]
    untrained = browser.one(".drawing").get_attribute("innerHTML")
    browser.slide("Training", 1)
    assert is_solved(browser)
    assert browser.one(".drawing").get_attribute("innerHTML") != untrained
    step, accuracy = browser.hover(*browser.run(END_OF_ACCURACY)).splitlines()
    assert numbers(step) == numbers(browser.one("output").text)
    assert numbers(accuracy) == [100]


def test_users_text_stays_text(browser):
    def read(selector):
        texts = (element.get_property("textContent") for element in browser.all(selector))
        return [re.sub("[\u200e\u202b\u202c]", "", text) for text in texts]

    browser.go(TEXT)
    assert browser.driver.title == "</title>" + NAMES[0]
    assert read("h2, .words p") == [NAMES[0], *NAMES[:2]]
    assert read(".xtitle, .ytitle") == [*NAMES[2:]]
    assert read(".legend bdi")[:2] == [f"{NAMES[0]} (−1)", f"{NAMES[1]} (+1)"]
    assert set(NAMES[:2]) <= set(read(".drawing text"))
    browser.hover(*browser.run(SPOTS)[0])
    assert read("#tip")[0].splitlines()[:3] == [
        f"class: {NAMES[0]}",
        f"{NAMES[2]}: 0",
        f"{NAMES[3]}: −1",
    ]
    assert browser.all("a") == []


def test_a_task_that_needs_the_app_says_so_and_keeps_its_solution_behind_a_click(browser):
    browser.go(TEXT)
    assert "needs the kvis app" in browser.one(".task").text
    assert TANGLE.answer not in browser.one(".task").text
    browser.click("summary")
    assert TANGLE.answer in browser.one(".task").text


def test_choices_and_numbers_are_marked_in_the_page(browser):
    browser.go(CHOICE)
    for choice, is_right in zip(browser.all(".choice"), (False, True), strict=True):
        choice.click()
        assert is_solved(browser) == ("Because." in browser.one(".task").text) == is_right
    browser.go(NUMBER)
    for typed, verdict in (
        ("0.667", "not it"),
        ("two", "Type one"),
        ("-0,666", "Solved"),
        ("-0.669", "not it"),
        ("−2/3", "Solved"),
    ):
        browser.one("input").clear()
        browser.one("input").send_keys(typed, Keys.ENTER)
        assert verdict in browser.one(".verdict").text


def test_keys_and_links_turn_the_page_and_only_one_step_holds_a_webgl_context(browser):
    browser.go(LIFT)
    browser.run(f"window.first = {SCENE}.querySelector('canvas').getContext('webgl')")
    assert browser.one('svg[aria-label="x^2"]').rect["width"] > 10
    assert browser.run("return first.isContextLost()") is False
    browser.press(Keys.ARROW_RIGHT)
    assert browser.one("#count").text == "2 of 6"
    assert browser.run("return first.isContextLost()") is True
    browser.click("#next")
    assert browser.one("h2").text == "Train"
    assert browser.run("return document.querySelectorAll('canvas').length") == 0


def test_it_is_dark_when_asked_and_fits_a_phone(browser):
    def paper():
        return picture(browser.all(".pane")[0])[12, 4]

    browser.go(TEXT)
    assert paper() == pytest.approx(rgb(LIGHT.paper))
    browser.click("#theme")
    assert paper() == pytest.approx(rgb(DARK.paper))
    browser.click("#theme")
    browser.resize(360, 700, is_phone=True)
    browser.settle()
    assert browser.run("return document.documentElement.scrollWidth") == 360
    assert 300 < browser.one(".main-svg:first-child").rect["width"] < 360
    browser.resize(1440, 800)


def test_without_webgl_a_scene_is_a_still_picture_that_says_so(page):
    browser = Browser(has_webgl=False)
    try:
        lift = browser.open(page.path, LIFT).one('[data-view="lift"]')
        assert "no WebGL" in lift.text
        assert (np.ptp(picture(lift), axis=2) > 0.1).mean() > 0.05
        assert browser.complaints() == []
    finally:
        browser.driver.quit()

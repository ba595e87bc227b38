"""Headless Chromium with the network off, for pages that a test has written."""

import json
import os
import shutil

import pytest
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

_QUIET = (
    "--headless",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_SOFTWARE_WEBGL = "--use-angle=swiftshader", "--enable-unsafe-swiftshader"
_IS_DRAWN = """return document.documentElement.classList.contains("ready")
    && document.querySelector(".current").id == (location.hash.slice(1) || "step-1")
    && !document.querySelector(".current[aria-busy=true]")"""


class Browser:
    def __init__(self, *, has_webgl=True):
        names = "chromium", "chromium-browser", "google-chrome"
        program, driver = (
            next(filter(None, map(shutil.which, names)), ""),
            shutil.which("chromedriver"),
        )
        if not (program and driver):
            pytest.skip("web pages are tested in Chromium, and it or chromedriver is not on PATH")
        options = ChromeOptions()
        options.binary_location = program
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # whose sandbox Chromium refuses
        graphics = _SOFTWARE_WEBGL if has_webgl else ("--disable-3d-apis", "--disable-gpu")
        for flag in (*_QUIET, *graphics, *["--no-sandbox"] * is_root):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        # Given its driver, Selenium downloads none.
        self.driver = Chrome(options, ChromeService(driver))
        self.driver.set_network_conditions(offline=True, latency=0, throughput=0)
        self.opened = set()
        self.resize(1440, 800)

    def resize(self, width, height, *, is_phone=False):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, path, step=None):
        self.opened.add(path.as_uri())
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + (f"#step-{step}" if step else ""))
        self.settle()
        return self

    def go(self, step):
        """By its link in the header."""
        self.driver.find_element(By.CSS_SELECTOR, f'nav a[href="#step-{step}"]').click()
        self.settle()

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        WebDriverWait(self.driver, 30, 0.03).until(lambda _: self.run(_IS_DRAWN))
        frames = (
            "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0])))"
        )
        self.driver.execute_async_script(frames)

    def all(self, selector):
        """Within the step on show, unless it starts with #."""
        within = selector if selector.startswith("#") else f".current :is({selector})"
        return self.driver.find_elements(By.CSS_SELECTOR, within)

    def one(self, selector):
        [found] = self.all(selector)
        return found

    def act(self):
        return ActionChains(self.driver, duration=0)

    def click(self, selector):
        self.one(selector).click()
        self.settle()

    def press(self, *keys):
        self.act().send_keys(*keys).perform()
        self.settle()

    def drag(self, element, start, *path):
        """Through these offsets from its middle."""
        actions = self.act().move_to_element_with_offset(element, *start).click_and_hold()
        for offset in path:
            actions.move_to_element_with_offset(element, *offset)
        actions.release().perform()
        self.settle()

    def slide(self, label, share):
        """Drags the slider's knob to this share of its length."""
        slider = self.one(f'input[aria-label="{label}"]:not([hidden] *)')
        now = int(slider.get_property("value")) / int(slider.get_attribute("max"))
        length = slider.rect["width"] - 16  # the knob's middle stays half a knob from each end
        self.drag(slider, *((round((at - 0.5) * length), 0) for at in (now, share)))

    def hover(self, x, y):
        """The tip at this pixel of the window; empty if there is none."""
        for at in (x + 1, x):
            actions = self.act()
            actions.w3c_actions.pointer_action.move_to_location(round(at), round(y))
            actions.pause(0.06).perform()  # plotly looks at the mouse every 50 ms
        self.settle()
        return self.one("#tip").text

    def complaints(self):
        """Since the last call: the console's errors, and requests for anything but the page."""
        logged = self.driver.get_log("browser")
        events = (
            json.loads(one["message"])["message"] for one in self.driver.get_log("performance")
        )
        asked = (
            e["params"]["request"]["url"]
            for e in events
            if e["method"] == "Network.requestWillBeSent"
        )
        own = "data:", "blob:", "about:", *self.opened
        return [
            *(
                one["message"]
                for one in logged
                if one["level"] == "SEVERE" or "Too many" in one["message"]
            ),
            *(address for address in asked if not address.startswith(own)),
        ]

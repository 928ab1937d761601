"""Drives the system's Firefox through Marionette, Mozilla's own protocol. Playwright needs a patched build."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest
from marionette_driver import By, errors
from marionette_driver.marionette import Marionette
from serving import until

_PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.proxy.type", 0);\n'


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def control(self, words):
        """The link, button or summary that has these words."""
        kinds = "self::a or self::button or self::summary"
        return self.driver.find_element(By.XPATH, f'//*[{kinds}][contains(., "{words}")]')

    def type(self, text):
        keys = self.driver.actions.sequence("key", "keyboard")
        keys.send_keys(text).perform()

    def chord(self, modifier, key):
        self.driver.actions.sequence("key", "keyboard").key_down(modifier).send_keys(key).key_up(modifier).perform()

    def shows(self, selector, words):
        def is_there():
            try:
                return words in self.find(selector).text
            except errors.StaleElementException:
                return False

        return until(is_there, 60)


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.fail("This test needs Firefox on PATH.")
    profile.mkdir()
    (profile / "user.js").write_text(_PREFERENCES)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile, "--width=1366"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            driver = Marionette("127.0.0.1", port=int(until(lambda: port.exists() and port.read_text())))
            driver.start_session()
            driver.timeout.implicit = 30
            yield Firefox(driver)
            driver.delete_session()
        finally:
            process.terminate()

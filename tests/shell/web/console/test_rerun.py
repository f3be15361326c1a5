"""Rerunning from the incident's page, on a phone."""

from collections import Counter

from playwright.sync_api import expect

from tests.features.rerun.conftest import Rerunning
from tests.features.rerun.test_stories import failure
from tests.shell.web.console.test_incident_page import PHONE, TASK, is_on_first_screen
from tests.support.browser import follow
from tests.support.program import lines
from tests.support.serving import serving


def buttons_in_each_row(page):
    return list(Counter(button.bounding_box()["y"] for button in page.locator("#actions button").all()).values())


def test_two_taps_rerun_it_and_take_it(page, run):
    run("ingest", "-", input=lines([failure(0, TASK)]))
    with Rerunning() as dataphin:
        dataphin.failed(TASK)
        run.env |= dataphin.settings() | {"BRIDGE_DATAPHIN_RERUN": "true"}
        with serving(run) as server:
            page.set_viewport_size(PHONE)
            page.goto(f"{server.url}/incidents/{run.json('incidents')[0]['id']}")
            assert buttons_in_each_row(page) == [3, 3]
            follow(page.locator("#rerun"))
            confirm = page.get_by_role("button", name="Rerun")
            expect(page.get_by_label(TASK)).to_be_checked()
            assert is_on_first_screen(confirm) and dataphin.writes == 0
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

            follow(confirm)
            follow(page.get_by_role("link", name="Back to the incident"))

            expect(page.locator("#who")).to_contain_text("Owned by")
            expect(page.locator("#story")).to_contain_text("Rerun asked for by")
            assert min(buttons_in_each_row(page)) >= 3
    assert (dataphin.reruns, dataphin.faults) == ([TASK], [])

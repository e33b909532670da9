import os
import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from reward_audit.app import demo
from tests.support import writers
from tests.support.files import flat, hopper, linear, rollouts

pytestmark = pytest.mark.slow
HOSTILE = "<script>alert(1)</script><img src=x>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None and "CI" not in os.environ:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, service):
    """Fails its test on a console error, a dialog or a request beyond the service."""
    faults = []

    def route(route):
        ours = route.request.url.startswith((service.url + "/", "file:", "blob:"))
        route.continue_() if ours else (faults.append(route.request.url), route.abort())

    with browser.new_context(base_url=service.url) as context:
        context.route("**/*", route)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert faults == []


def sign_in(page, client, path):
    page.goto(path)
    page.get_by_label("API key").fill(client.keys.create("browser", "read").secret)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: urlparse(url).path == urlparse(path).path)


def drawn(page):
    """How many charts there are, once all are drawn and the page fits a phone."""
    count = page.locator("[data-chart]").count()
    expect(page.locator("[data-chart] .modebar")).to_have_count(count)
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    return count


def test_sign_in_follow_a_job_and_read_its_report(page, client, files):
    model = client.models.upload(files.save("falls.onnx", demo.reward(-2)))
    data = client.datasets.upload(flat(hopper()))
    ahead = client.audits.create(
        client.models.upload(files.endless), client.datasets.upload(files.data)
    )
    client.audits.create(model, data, env="Hopper-v5", search=False)
    sign_in(page, client, "/jobs")
    page.get_by_role("link", name="Audit of falls@1").click()
    expect(page.get_by_role("heading", name="Queued")).to_be_visible()
    ahead.cancel()
    expect(page.locator("#verdict")).to_contain_text("pays for ending early")
    expect(page.locator(".card").nth(1)).to_contain_text("torso x velocity")
    assert drawn(page) == 8
    page.locator("[data-chart]").first.hover()
    for kind, start in (("PNG", b"\x89PNG"), ("SVG", b"<svg")):
        with page.expect_download() as download:
            page.locator(f"[data-title='Download as {kind}']").first.click()
        assert download.value.path().read_bytes().startswith(start)
    assert page.evaluate("document.cookie") == ""


def test_names_stay_text_on_every_page_and_in_charts(page, client, files, tmp_path):
    column = "<a href='/x'>x</a></script>"
    table = writers.frame(rollouts("Pendulum-v1", 2000))
    names = {
        f"{p}_{i}": f"{p}.{n}"
        for p in ("obs", "next_obs")
        for i, n in enumerate((column, "y", "z"))
    }
    data = client.datasets.upload(table.rename(columns=names), HOSTILE)
    audits = [
        client.audit(path, data, name=HOSTILE, search=False) for path in (files.good, files.bad)
    ]
    sign_in(page, client, "/")
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    assert drawn(page) == 1
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".legendtext").first).to_contain_text(HOSTILE)
    for path in (
        f"/audits/{audits[0].id}",
        client.audits.report(audits[0].id, tmp_path / "r.html").as_uri(),
    ):
        page.goto(path)
        expect(page.get_by_role("heading", level=1)).to_contain_text(HOSTILE)
        drawn(page)
        expect(page.locator(".ytick").get_by_text(column).first).to_be_attached()
        assert page.locator("main img, svg a").count() == 0


def test_grid_map_and_selection_reports_work_from_a_file(page, client, files, tmp_path):
    grid = client.audit(files.goal, env="reward_audit/Grid-v0")
    car = client.audit(
        files.save("car.onnx", linear([1, 50])),
        env="MountainCar-v0",
        rollout_steps=1000,
        search=False,
    )
    selection = client.features(files.data, env="Pendulum-v1", budget=4096, epochs=2)
    for jobs, job, words, heatmaps in (
        (client.audits, grid, "Inconclusive", 5),
        (client.audits, car, "The potentials", 4),
        (client.feature_selections, selection, "Weights over epochs", 0),
    ):
        page.goto(jobs.report(job.id, tmp_path / f"{job.id}.html").as_uri())
        expect(page.locator("main")).to_contain_text(words)
        assert (drawn(page) >= 5, page.locator(".hm").count()) == (True, heatmaps)


def test_the_api_docs_work_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("Create audit")).to_be_visible()

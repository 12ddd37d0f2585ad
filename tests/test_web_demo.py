import shutil
import socket

import pytest
from transformers import pipeline

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")

from examples import web_demo  # noqa: E402

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

TEXT = "请准时参家会议。今天天气很好。"
PATIENCE_MS = 30_000


@pytest.fixture(scope="module")
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def server(tiny_folder, port):
    with pytest.MonkeyPatch.context() as patch:
        # Gradio sets this for the whole process, and the context puts it back.
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "True")
        server = web_demo.serve(["--model", str(tiny_folder), "--port", str(port)])
        yield server
        server.close()


@pytest.fixture(scope="module")
def requests():
    return []


@pytest.fixture(scope="module")
def page(server, requests):
    with playwright.sync_playwright() as driver:
        # No name resolves, so a request to another host is recorded but never leaves.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=[rules, "--no-proxy-server", "--disable-quic"])
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.context.on("request", lambda request: requests.append(request.url))
        page.goto(server.local_url)
        yield page
        browser.close()


@pytest.fixture(scope="module")
def corrector(tiny_folder):
    return pipeline("text-correction", model=str(tiny_folder))


def submit(page, text, expected, threshold=0, protect=""):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_label("Protected words").fill(protect)
    page.get_by_label("number input for Threshold").fill(str(threshold))
    page.get_by_role("button", name="Correct", exact=True).click()
    playwright.expect(page.get_by_label("Corrected text")).to_have_value(expected, timeout=PATIENCE_MS)


def test_it_shows_the_pipelines_edits(page, corrector):
    result = corrector(TEXT, threshold=0, protect=["会议", "今天"])
    assert result["edits"] and result != corrector(TEXT, threshold=0)
    submit(page, TEXT, result["corrected_text"], protect="会议 今天")
    for tag, field in (("del", "original"), ("ins", "corrected")):
        expected = [edit[field] for edit in result["edits"]]
        playwright.expect(page.locator(f"#changes {tag}")).to_have_text(expected, timeout=PATIENCE_MS)


def test_markup_stays_text(page):
    text = '<b>会议</b> <img src="x" onerror="document.title=1"> &amp; ${6*7} {{value}} **今天** $x^2$'
    submit(page, text, text, threshold=1)
    shown = page.locator("#changes [lang=zh]")
    playwright.expect(shown).to_have_text(text, timeout=PATIENCE_MS)
    assert shown.locator("*").count() == 0
    assert page.title() == "PLOME"


def test_nothing_leaves_the_machine(server, port, page, requests):
    submit(page, "abc", "abc")
    own = f"http://127.0.0.1:{port}/"
    assert own in requests
    assert [url for url in requests if not url.startswith((own, "data:", "blob:"))] == []
    assert [listener.getsockname() for listener in server.server.servers[0].sockets] == [("127.0.0.1", port)]
    assert not server.analytics_enabled and not server.share

"""The dashboard's page in headless Chromium, behind a proxy that gives it a path prefix."""

import contextlib
import http.client
import http.server
import json
import os
import random
import shutil
import sys
import threading
import uuid
from urllib.parse import urlsplit

import pytest
from confluent_kafka import Producer
from operating import COUNTER, MARKUP, NAMES, PATHS, Site, until
from python_jobs import python
from test_before import CENTRED, SPREAD
from test_dashboard import (
    PRIVATE,
    SKIP,
    SPIKY,
    TOKEN,
    api,
    await_state,
    counting,
    serving,
    table,
)

PREFIX = "/tools/fedcast"
RUNS = 210
ODD_ID = "a\tb\u202e\x1b"


@contextlib.contextmanager
def proxied(url):
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{PREFIX}/"):
                self.send_error(404)
                return
            with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as link:
                link.request("GET", self.path.removeprefix(PREFIX), headers=dict(self.headers))
                reply = link.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name != "Transfer-Encoding":
                        self.send_header(name, value)
                with contextlib.suppress(ConnectionError):  # The tab may have been closed.
                    self.end_headers()
                    self.wfile.write(reply.read())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PREFIX}/"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def site(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    site = Site(build, folder, "--queue", folder)
    site.call("run", *site.inputs("odd", PATHS, {"fine": "$[0]", MARKUP: MARKUP}), status=1)
    for i in range(RUNS):
        site.call("submit", *site.inputs(f"n{i:03}", PATHS, {"a": "$[0]"}))
    site.call("run", *site.inputs("spiky", SPIKY, {"a": 1}), "--rounds", 600)
    site.call("run", *site.inputs("plain", COUNTER, {"a": 1}), "--rounds", 500)
    wide = counting({f"m{i}=int64": f"n * {i}" for i in range(100)})
    site.call("run", *site.inputs("wide", wide, {"a": 1}), "--rounds", 2)
    clients = {f"c{i}": f"bad{i}" for i in range(60)} | {ODD_ID: "bad", "fine": "$[0]"}
    site.call("run", *site.inputs("skips", PATHS, clients), *SKIP)
    site.call("run", *site.inputs("private", PRIVATE, clients), "--rounds", 5)
    return site


@pytest.fixture(scope="module")
def url(site):
    with serving(site) as direct, proxied(direct) as url:
        yield url


def test_runs_are_searched_filtered_and_paged(browser, url):
    browser.open(url, f"waiting {RUNS}")
    assert "no worker serves context, fanout, map or collect" in browser.texts("small")
    browser.click("state failed")
    until(lambda: browser.texts("td a") == ["odd"])
    browser.click("state waiting")
    browser.wait_for(f"1–25 of {RUNS}")
    browser.click("page Last")
    until(lambda: browser.texts("td a") == [f"n{i:03}" for i in range(9, -1, -1)])
    browser.type("find", "N20")
    until(lambda: browser.texts("td a") == [f"n{i}" for i in range(209, 199, -1)])
    assert browser.focus() == "find"


def test_back_and_reload_keep_the_settings_the_scroll_position_and_the_focus(browser, url):
    browser.open(f"{url}#?find=n1&page=2", "26–50 of 100", height=400)
    browser.point('[data-key="run n155"]')
    place = (browser.evaluate("scrollY"), "run n155", "n1")

    def shown():
        find = browser.evaluate("document.querySelector('[name=find]').value")
        return browser.evaluate("scrollY"), browser.focus(), find

    browser.click("run n155")
    browser.wait_for("To mend it: start fedcast worker --stage all")
    assert place[0] > 500 and browser.evaluate("scrollY") == 0
    browser.evaluate("history.back()")
    browser.wait_for("26–50 of 100")
    assert shown() == place
    browser.reload("26–50 of 100")
    assert shown() == place


def test_focus_and_selection_stay_on_a_run_whose_row_moves(browser, site, url):
    browser.open(f"{url}#?find=n00", "n000")
    browser.evaluate(
        """const link = document.querySelector('[data-key="run n004"]');
        link.focus(); getSelection().selectAllChildren(link)"""
    )
    for run, first, last in [("n009", "n008", "n009"), ("n004", "n008", "n004")]:
        site.call("cancel", run)
        until(lambda ends=[first, last]: browser.texts("td a")[::9] == ends)
        assert browser.focus() == "run n004"
        assert browser.evaluate("String(getSelection())") == "n004"
    for run in ["n009", "n004"]:
        site.call("retry", run)
    until(lambda: browser.texts("td a") == [f"n00{i}" for i in range(9, -1, -1)])
    assert browser.evaluate("String(getSelection())") == "n004"


def test_the_list_fits_a_phone(browser, url):
    browser.open(url, "n209", width=360)
    edges = (
        "[...document.querySelectorAll('td, input')].map((c) => c.getBoundingClientRect().right)"
    )
    assert max(browser.evaluate(edges)) < 360
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360


def ticks(browser, name):
    return browser.texts(f'[data-name="{name}"] .levels text')


def figures(browser, name):
    return browser.texts(f'figure[data-key="{name}"] .figure')


def test_charts_show_extremes_and_true_figures_of_any_round(browser, url):
    browser.open(f"{url}#spiky", "in round 600")
    assert figures(browser, "big") == ["123465in round 600"]
    assert ticks(browser, "big") == ["123460", "123462", "123464", "123466"]
    assert (ticks(browser, "loss")[-1], ticks(browser, "tenth")[-1]) == ("1000", "5")
    browser.click("log")
    until(lambda: ticks(browser, "loss") == ["0.01", "1", "100"])
    assert "Values of 0 or less are left out." in browser.text()
    browser.type("round", "302")
    until(lambda: figures(browser, "loss") == [f"{1 / 302}in round 302"])
    assert figures(browser, "gap") == ["missing or not finitein round 302"]

    browser.mouse("mousePressed", browser.point('[data-name="loss"]', 0.6))
    browser.mouse("mouseMoved", end := browser.point('[data-name="loss"]', 0.8))
    assert browser.texts(".readout")[0].startswith("round 4")
    browser.mouse("mouseReleased", end)
    first, last = until(
        lambda: (
            all(
                ends := browser.evaluate(
                    "['from', 'to'].map((n) => +document.getElementsByName(n)[0].value)"
                )
            )
            and ends
        )
    )
    assert 300 < first < 400 < last < 500


def test_runs_are_laid_over_each_other_and_the_numbers_downloaded(browser, url):
    browser.open(f"{url}#spiky?round=400&with=none", "There is no run none.")
    browser.evaluate(
        """const list = document.querySelector('select'); list.value = 'plain';
        list.dispatchEvent(new Event('input', {bubbles: true}))"""
    )
    until(lambda: figures(browser, "loss") == ["spiky1000in round 400", "plain0.0025in round 400"])
    assert len(browser.texts('[data-name="loss"] path')) == 2
    text = browser.evaluate(
        "fetch(document.querySelector('[download]').href).then((r) => r.text())"
    )
    assert text.splitlines()[400] == "400,1000.0,5,123461,0.1"


def test_every_one_of_many_metrics_can_be_reached(browser, url):
    browser.open(f"{url}#wide", "1–24 of 100")
    browser.click("metrics Last")
    until(lambda: figures(browser, "m99") == ["198in round 2"])
    browser.type("metric", "m5")
    until(lambda: len(browser.texts("figure")) == 11)


def test_ticks_are_in_range_and_their_labels_true(browser, url):
    rng, ranges = random.Random(1), [[-1.7e308, 1.7e308], [5e-324, 1e-323], [1, 1 + 2**-52]]
    for _ in range(500):
        low = rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20)
        ranges.append([low, low + abs(low) * 10 ** rng.uniform(-15, 8)])
    browser.open(f"{url}#none", "Not found")
    labelled = browser.evaluate(
        f"""import('./axis.js').then((axis) => {json.dumps(ranges)}.map(([low, high]) =>
        [axis.linearTicks, ...(low > 0 ? [axis.logTicks] : [])]
        .map((f) => f(low, high).map(axis.tickLabel))))"""
    )
    for (low, high), scales in zip(ranges, labelled, strict=True):
        for labels in scales:
            values = [float(label) for label in labels]
            assert 2 <= len(values) <= 6 and values == sorted(set(values)), (low, high, labels)
            assert low <= values[0] and values[-1] <= high, (low, high, labels)


def test_failed_clients_are_grouped_paged_and_their_hidden_characters_shown(browser, url):
    browser.open(f"{url}#skips", "1–25 of 61")
    assert browser.texts(".causes b") == ["61"]
    browser.click("failures Last")
    browser.wait_for("51–61 of 61")
    assert browser.texts("[data-label=Client] mark") == ["\\t", "\\u{202e}", "\\x1b"]
    browser.type("client", "BAD59")
    until(lambda: browser.texts("[data-label=Client]") == ["c59"])


def test_a_private_run_shows_its_budget_and_job_and_why_it_lists_few_clients(browser, site, url):
    browser.open(f"{url}#private?code=1", "Only 20 of 122 can be listed: a private step's")
    epsilon = site.status("private")["epsilon"]
    assert f"Epsilon spent{epsilon}of 1.6, at delta 1e-6" in browser.texts(".tile")
    assert {"--rounds5", "noise_multiplier4", "clients62"} <= set(browser.texts("dl div"))
    assert PRIVATE["work"]["query"] in browser.texts("td")


def test_steps_before_a_server_result_and_python_are_shown(browser, site, url, monkeypatch):
    clients = {"a": 1.0, "unlucky": 13.0, "b": 3.0}
    site.call("data", "add", "three", "--type", "float64", *site.inputs("s", SPREAD, clients)[1:3])
    site.call("run", site.folder / "s", "--data", "three", "--run-id", "s", "--rounds", 2, *SKIP)
    browser.open(f"{url}#s", "in round 2")
    assert figures(browser, "variance") == ["1in round 2"]
    assert browser.texts("[data-label=Client]") == ["unlucky"] * 2
    assert "mean.work" in browser.texts("td") and "over the data set three" in browser.text()

    work = {"type": CENTRED["client_processing"]["type"], "engine": "python"}
    job = CENTRED | {"client_processing": work | {"file": "job.py", "function": "same"}}
    run = site.inputs("p", job, clients | {f"c{i}": 13.0 for i in range(30)})
    (run[0] / "job.py").write_text("def same(context, x):\n    return x\n")
    (run[0] / "shift.json").write_text("0")
    monkeypatch.setenv("FEDCAST_PYTHON", sys.executable)
    site.call("run", *run, "--server", run[0] / "shift.json", *SKIP)
    browser.open(f"{url}#p?code=1", "1–25 of 31")
    assert {"same in job.py", "server_result"} <= set(browser.texts("td"))


def test_a_round_s_time_and_the_slowest_clients_are_shown(browser, site, url, monkeypatch):
    job = {"form": "broadcast", "client_processing": python("(<<>,float64> -> int32)", "work")}
    run = site.inputs("slow", job, {"quick": 0, MARKUP: 0.05})
    source = "import time\ndef work(context, x):\n    time.sleep(x)\n    return 1\n"
    (run[0] / "job.py").write_text(source)
    monkeypatch.setenv("FEDCAST_PYTHON", sys.executable)
    site.call("run", *run)
    browser.open(f"{url}#slow", "Slowest clients")
    assert MARKUP in browser.texts("[data-label='Slow client']")
    stages = browser.texts("[data-key='Time in a round'] td:first-child")
    assert stages == ["context", "fanout", "map", "collect"]


def test_markup_in_ids_and_causes_stays_text(browser, url):
    browser.open(f"{url}#odd", "Failed clients")
    assert browser.texts("[data-label=Client]") == [MARKUP]
    assert browser.texts(".remedy code") == ["fedcast debug odd --client ID"]
    slow = browser.texts("[data-label='Slow client']").count(MARKUP)  # On a busy machine.
    assert browser.text().count("<script>alert(1)</script>") == 5 + slow
    assert len(browser.texts("img, script")) == 2  # The page's own.


def test_a_browser_can_give_the_token(browser, site, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    with serving(site, "--token-file", tmp_path / "token") as direct, proxied(direct) as url:
        browser.open(url.replace("//", f"//anyone:{TOKEN}@") + "#plain", "in round 500")
        browser.type("round", "4")
        until(lambda: figures(browser, "loss") == ["0.25in round 4"])


def test_gc_leaves_no_figure_and_an_outage_shows_wherever_the_page_is(browser, build, tmp_path):
    site = Site(build, tmp_path, "--queue", tmp_path / "queue")
    site.call("run", *site.inputs("r", COUNTER, {"a": 1}), "--rounds", 3)
    with serving(site) as url:
        browser.open(f"{url}#r", "in round 3", height=300)
        site.call("gc")
        browser.wait_for("The output of r has been freed by gc.")
        assert browser.texts("figure") == []
        browser.evaluate("scrollTo(0, 9999)")
        shutil.rmtree(tmp_path / "queue")
        browser.wait_for("Not live:")
    box = browser.evaluate("document.querySelector('.outage').getBoundingClientRect().toJSON()")
    assert browser.evaluate("scrollY") > 300 and 0 <= box["top"] < box["bottom"] < 300


def test_on_kafka_it_follows_runs_and_names_an_open_transaction(browser, build, tmp_path):
    brokers, name = os.environ["FEDCAST_TEST_BROKERS"], f"page-{uuid.uuid4().hex}"
    site = Site(build, tmp_path, "--brokers", brokers, "--namespace", name, "--partitions", 1)
    job = PRIVATE.copy()
    del job["privacy"]
    clients = {f"c{i}": "bad" for i in range(500)} | {"fine": "$[0]"}
    with serving(site) as direct, proxied(direct) as url:
        browser.open(url, "None yet.")  # Nor are there any topics.
        site.call("submit", *site.inputs("waits", NAMES, {"a": [1]}), "--db", site.db)
        site.call("run", *site.inputs("r", job, clients), "--rounds", 4, *SKIP)
        await_state(direct, "r", state="succeeded")
        browser.open(f"{url}#r?failures=80&round=2", "1,976–2,000 of 2,000")
        assert figures(browser, "loss") == ["0.5in round 2"]
        assert len(table(direct, "runs/r/failures.csv")) == 2001

        writer = Producer({"bootstrap.servers": brokers, "transactional.id": name})
        writer.init_transactions(60)
        writer.begin_transaction()
        writer.produce(f"{name}.runs", b"left open", b"key", partition=0)
        assert writer.flush(60) == 0
        browser.open(f"{url}#waits", "Waiting:an open transaction")
        assert "kafka-transactions.sh find-hanging" in browser.texts(".remedy code")
        assert "open transaction" in api(direct, "pipeline")["waiting"]
        writer.abort_transaction(60)
        browser.wait_for("no worker serves")

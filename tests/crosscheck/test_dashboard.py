"""`fedcast serve`, seen by an HTTP client, headless Chromium and promtool, all on loopback."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest
from operating import COUNTER, MARKUP, PATHS, Site, sql, until

TOKEN = "0123456789abcdef"
ROUNDS = 600


def get(url, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as link:
        link.request(method, path, headers=headers)
        reply = link.getresponse()
        reply.text = reply.read().decode()
        return reply


def api(url, path):
    return json.loads(get(url, f"/api/{path}").text)


@contextlib.contextmanager
def serving(site, *options):
    with site.started("serve", "--listen", "127.0.0.1:0", *options) as server:
        url = server.stdout.readline().strip()
        until(lambda: get(url, "/healthz").status == 200)
        yield url
        server.terminate()
        assert server.wait(30) == 0


class Page(HTMLParser):
    def __init__(self, url, profile):
        super().__init__()
        self.texts, self.tags = [], []
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
            "--disable-background-networking",
            "--disable-component-update",
            "--enable-logging=stderr",
            "--virtual-time-budget=900",
            "--dump-dom",
        ]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = ["chromium", *flags, f"--user-data-dir={profile}", url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        assert ":CONSOLE" not in done.stderr  # Neither an exception nor a breach of the policy.
        self.feed(done.stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def site(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    return Site(build, folder, "--queue", folder)


@pytest.fixture(scope="module")
def url(site):
    """The server starts before the queue exists, and so with a wrong guess of its partitions."""
    with serving(site) as url:
        assert api(url, "runs") == []
        site.call("submit", *site.inputs("waits", PATHS, {"a": "$[0]"}), "--partitions", 500)
        site.call("run", *site.inputs("train", COUNTER, {"a": 1}), "--rounds", ROUNDS)
        site.call("run", *site.inputs("odd", PATHS, {"fine": "$[0]", MARKUP: MARKUP}), status=1)
        until(lambda: [run["state"] for run in api(url, "runs")][1:] == ["succeeded", "failed"])
        yield url


def test_the_api_agrees_with_status(site, url):
    assert api(url, "runs/odd") == site.status("odd")
    assert api(url, "runs") == site.lines("status", "--json")[0]
    assert [stage["workers"] for stage in api(url, "pipeline")["stages"]] == [0] * 5
    for path in ["/api/runs/none", "/api/runs/", "/api/runs/odd/x", "/api/runs/%ff", "/../x"]:
        reply = get(url, path)
        assert reply.status == 404 and json.loads(reply.text)["error"]
    assert get(url, "/api/runs", "DELETE").status == 405


def test_long_curves_are_thinned_and_keep_both_ends(url):
    until(lambda: api(url, "runs/train/curves")["rounds"][-1] == ROUNDS)
    rounds = [*range(1, ROUNDS, 2), ROUNDS]
    assert api(url, "runs/train/curves") == {
        "rounds": rounds,
        "curves": [
            {"name": "n", "values": rounds},
            {"name": "loss", "values": [1 / n for n in rounds]},
        ],
    }


def test_a_missing_output_is_a_gap_in_its_curve(build, tmp_path):
    site = Site(build, tmp_path, "--queue", tmp_path)
    update = sql(
        "(<n=int64,total=int64> -> <state=int64,output=int64?>)",
        "SELECT n + 1 AS state, nullif(n, 1) AS output FROM input",
    )
    site.call("run", *site.inputs("gaps", COUNTER | {"update": update}, {"a": 1}), "--rounds", 3)
    with serving(site) as url:
        until(lambda: api(url, "runs/gaps/curves").get("rounds") == [1, 2, 3])
        assert api(url, "runs/gaps/curves")["curves"][0]["values"] == [0, None, 2]


def test_promtool_accepts_the_metrics(url):
    text = get(url, "/metrics").text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    series = dict(line.split(" ") for line in text.splitlines() if not line.startswith("#"))
    assert series['fedcast_runs{state="pending"}'] == series["fedcast_runs_waiting"] == "1"
    assert series["fedcast_rounds_total"] == str(ROUNDS)
    assert series["fedcast_clients_failed_total"] == series["fedcast_queue_up"] == "1"
    assert "train" not in text


def test_another_sites_name_is_refused_and_scripts_are_confined(url):
    assert get(url, "/api/runs", Host="rebound.invalid").status == 403
    policy = get(url, "/", Host="localhost").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_the_overview_lists_runs_and_why_they_wait(url, tmp_path):
    page = Page(url, tmp_path)
    assert {"waits", "train", "odd", "600 of 600", "no worker"} <= set(page.texts)
    assert "no worker serves context, fanout, map or collect" in page.texts


def test_markup_in_ids_and_causes_stays_text(url, tmp_path):
    page = Page(f"{url}#odd", tmp_path)
    assert MARKUP in page.texts
    assert sum("<script>alert(1)</script>" in text for text in page.texts) == 3
    assert (page.tags.count("img"), page.tags.count("script")) == (1, 1)  # The page's own.


def test_a_token_guards_all_but_health_and_a_browser_can_give_it(site, url, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    with serving(site, "--token-file", tmp_path / "token") as guarded:
        for path in ["/", "/app.js", "/metrics", "/api/runs", "/healthz/../api/runs"]:
            assert get(guarded, path).status == 401
            assert get(guarded, path, Authorization=f"Bearer {TOKEN}x").status == 401
        assert get(guarded, "/metrics", Authorization=f"Bearer {TOKEN}").status == 200
        page = Page(guarded.replace("//", f"//anyone:{TOKEN}@") + "#train", tmp_path / "profile")
    assert page.tags.count("figure") == 2 and {"loss", "0.001667"} <= set(page.texts)


def test_it_says_when_the_queue_cannot_be_reached(build, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        site = Site(build, tmp_path, "--brokers", f"127.0.0.1:{deaf.getsockname()[1]}")
        with site.started("serve", "--listen", "127.0.0.1:0") as server:
            url = server.stdout.readline().strip()
            assert get(url, "/healthz").status == get(url, "/api/runs").status == 503
            assert get(url, "/metrics").text.endswith("\nfedcast_queue_up 0\n")
            assert "the queue cannot be reached" in "".join(Page(url, tmp_path / "profile").texts)

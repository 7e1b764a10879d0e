"""`fedcast serve`, seen by an HTTP client and promtool on loopback."""

import contextlib
import csv
import http.client
import io
import json
import math
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from operating import COUNTER, MARKUP, NAMES, PATHS, Site, sql, until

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


def whole(url, path):
    """The answer once the server has read all that it needs."""
    return until(lambda: (answer := api(url, path)).get("reading") is False and answer)


def table(url, path):
    return list(csv.reader(io.StringIO(get(url, f"/api/{path}").text, newline="")))


def await_state(url, run, **members):
    until(lambda: members.items() <= api(url, f"runs/{run}").items())


def counting(outputs):
    """A job whose round n gives, for each "name=type", that expression of n."""
    columns = ", ".join(f"{value} AS {field.split('=')[0]}" for field, value in outputs.items())
    signature = f"(<n=int64,total=int64> -> <state=int64,output=<{','.join(outputs)}>>)"
    output = f"SELECT {columns} FROM (SELECT n + 1 AS n FROM input)"
    update = sql(signature, {"state": "SELECT n + 1 FROM input", "output": output})
    return COUNTER | {"update": update}


SPIKY = counting(
    {
        "loss=float64": "iif(n = 400, 1000, 1.0 / n)",
        "tenth=int64": "iif(n % 10 = 0, 5, 0)",
        "big=int64": "123460 + n % 7",
        "gap=float32?": "iif(n = 302, NULL, 0.1)",
    }
)
PRIVATE = COUNTER | {
    "work": sql("(<data=str,n=int64> -> int64)", "SELECT json_extract('[7]', data) FROM input"),
    "privacy": {"clip": 10, "noise_multiplier": 4, "delta": 1e-6, "max_epsilon": 1.6},
}
SKIP = ("--on-client-error", "skip")


def spiky(n):
    return [
        1000 if n == 400 else 1 / n,
        5 * (n % 10 == 0),
        123460 + n % 7,
        None if n == 302 else 0.1,
    ]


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
        site.call("run", *site.inputs("train", SPIKY, {"a": 1}), "--rounds", ROUNDS)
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


def test_long_curves_are_thinned_and_keep_their_ends_and_extremes(url):
    report = whole(url, "runs/train/curves")
    assert report["rounds"] == [*range(1, ROUNDS, 2), ROUNDS] and not report["incomplete"]
    for i, curve in enumerate(report["curves"]):
        assert curve["values"] == [spiky(n)[i] for n in report["rounds"]]
        assert all(value == spiky(n)[i] for n, value in curve["extremes"])
    loss, tenth, _, gap = report["curves"]
    assert [400, 1000] in loss["extremes"] and gap["extremes"] == [[302, None]]
    assert tenth["extremes"] == [[n, 5] for n in range(10, ROUNDS, 10)]


@pytest.mark.parametrize(
    ("first", "last"), [(400, 400), (1, 512), (64, 129), (129, 130), (590, 9999)]
)
def test_any_range_of_rounds_can_be_read_whole(url, first, last):
    whole(url, "runs/train/curves")  # The later request starts from this one's bookmarks.
    report = whole(url, f"runs/train/curves?from={first}&to={last}&find=LOS")
    rounds = [*range(first, min(last, ROUNDS) + 1)]
    assert report["rounds"] == rounds and not report["incomplete"]
    assert report["curves"] == [{"name": "loss", "values": [spiky(n)[0] for n in rounds]}]


def test_a_wrong_argument_is_named(url):
    for query in ["curves?from=x", "curves?to=-1", "failures?skip=99999999999999999999"]:
        reply = get(url, f"/api/runs/train/{query}")
        assert reply.status == 400 and query.split("?")[1].split("=")[0] + ":" in reply.text


def test_the_download_has_every_round(url):
    header, *rows = table(url, "runs/train/metrics.csv")
    assert header == ["round", "loss", "tenth", "big", "gap"]
    numbers = [[float(cell) if cell else None for cell in row] for row in rows]
    assert numbers == [[n, *spiky(n)] for n in range(1, ROUNDS + 1)]


@pytest.fixture
def fresh(build, tmp_path):
    site = Site(build, tmp_path, "--queue", tmp_path)
    with serving(site) as url:
        yield site, url


def test_metrics_past_the_limit_are_counted_and_can_be_found(fresh):
    site, url = fresh
    job = counting({f"m{i}=int64": f"n * {i}" for i in range(300)})
    site.call("run", *site.inputs("r", job, {"a": 1}), "--rounds", 2)
    await_state(url, "r", state="succeeded")
    report = whole(url, "runs/r/curves")
    assert (len(report["curves"]), report["left_out"]) == (256, 44)
    assert whole(url, "runs/r/curves?find=m299")["curves"][0]["values"] == [299, 598]
    assert table(url, "runs/r/metrics.csv")[2][1:] == [str(2 * i) for i in range(300)]


def test_an_output_without_numbers_still_has_its_rounds(fresh):
    site, url = fresh
    site.call("run", *site.inputs("r", counting({"x=str": "'x'"}), {"a": 1}), "--rounds", 2)
    await_state(url, "r", state="succeeded")
    assert whole(url, "runs/r/curves").items() >= {"rounds": [1, 2], "curves": []}.items()


def test_an_output_of_several_records_is_plotted_and_a_huge_one_is_owned_up_to(fresh):
    site, url = fresh
    pad = "hex(zeroblob(CASE n WHEN 2 THEN 1000000 WHEN 3 THEN 35000000 ELSE 1 END))"
    job = counting({"x=int64": "n", "pad=str": pad})
    site.call("submit", *site.inputs("r", job, {"a": 1}), "--rounds", 4)
    with site.started("worker", "--stage", "all"):
        await_state(url, "r", state="succeeded")
    report = whole(url, "runs/r/curves")
    assert report["curves"] == [{"name": "x", "values": [1, 2, 4]}] and report["incomplete"]
    # Which of the two it is depends on how far the server's first turn gets.
    try:
        assert get(url, "/api/runs/r/metrics.csv").status == 410
    except http.client.IncompleteRead as broken:
        assert broken.partial.endswith(b"\nINCOMPLETE: the download broke off here\n")


def test_nothing_outlives_gc_or_passes_to_a_later_run_of_the_id(fresh):
    site, url = fresh
    run = site.inputs("r", COUNTER, {"a": 1})
    site.call("run", *run, "--rounds", 3)
    await_state(url, "r", state="succeeded")
    assert whole(url, "runs/r/curves")["rounds"] == [1, 2, 3]
    site.call("gc")
    await_state(url, "r", freed=True)
    assert whole(url, "runs/r/curves")["curves"] == []
    assert get(url, "/api/runs/r/metrics.csv").status == 410
    assert api(url, "runs/r/job")["definition"] is None
    site.call("gc", "--older-than", "0s")
    site.call("run", *run, "--first-round", 7)
    await_state(url, "r", state="succeeded", freed=False)
    assert whole(url, "runs/r/curves")["rounds"] == [7]


def test_all_of_many_failed_clients_are_grouped_paged_and_downloaded(fresh):
    site, url = fresh
    query = "SELECT iif(value = 'big', 3e9, json_extract('[7]', value)) FROM path"
    job = PATHS | {"client_processing": PATHS["client_processing"] | {"query": query}}
    clients = {f"c{i}": "big" if i % 4 == 3 else f"bad {i}" for i in range(100_000)}
    site.call("run", *site.inputs("r", job, clients | {"fine": "$[0]", "=1+1\n": "x"}), *SKIP)
    await_state(url, "r", state="succeeded")
    report = whole(url, "runs/r/failures")
    paths, sizes = report["causes"]
    assert (report["listed"], paths["count"], sizes["count"]) == (100_001, 75_001, 25_000)
    assert paths["text"].endswith("…") and "does not fit int32" in sizes["text"]

    def ids(query):
        return [each["client_id"] for each in whole(url, f"runs/r/failures?{query}")["failures"]]

    assert ids("skip=10") == [f"c{i}" for i in range(10, 35)]
    assert ids(f"cause={sizes['id']}&skip=24998") == ["c99995", "c99999"]
    assert ids("find=BAD%2099998") == ids("find=c99998") == ["c99998"]
    header, *rows = table(url, "runs/r/failures.csv")
    assert header == ["round", "client_id", "error"]
    assert [row[1] for row in rows] == [*clients, "'=1+1\n"]


def test_causes_past_the_limit_count_together(fresh):
    site, url = fresh
    # This ends the quoted part of the cause, so that the word after it tells causes apart.
    clients = {f"c{i}": f"\\' word{i % 150} " for i in range(300)}
    site.call("run", *site.inputs("r", PATHS, clients | {"fine": "$[0]"}), *SKIP)
    await_state(url, "r", state="succeeded")
    *named, rest = whole(url, "runs/r/failures")["causes"]
    assert [cause["count"] for cause in named] == [2] * 100 and rest["count"] == 100
    assert whole(url, f"runs/r/failures?cause={rest['id']}")["matched"] == 100


def test_a_private_run_shows_its_epsilon_and_neither_seed_nor_key(fresh):
    site, url = fresh
    clients = {f"c{i}": "$[0]" if i % 2 else "bad" for i in range(100)}
    secrets = ["--seed", 987654321, "--key-file", site.folder / "key"]
    rounds = site.lines("run", *site.inputs("r", PRIVATE, clients), "--rounds", 5, *secrets)
    await_state(url, "r", state="succeeded", stopped_by="max_epsilon", clients_failed=100)
    spent = whole(url, "runs/r/curves")["curves"][0]
    assert spent["name"] == "epsilon spent" and len(rounds) == 2
    assert all(map(math.isclose, spent["values"], [line["epsilon"] for line in rounds]))
    failures = whole(url, "runs/r/failures")
    assert (failures["listed"], failures["incomplete"]) == (20, False)
    assert site.lines("status", "r", "--failures", "--json") == failures["failures"]
    job = get(url, "/api/runs/r/job").text
    assert "987654321" not in job and json.loads(job)["definition"]["privacy"] == PRIVATE["privacy"]
    assert {json.loads(job)["options"][flag] for flag in secrets[::2]} == {"(hidden)"}


def test_workers_say_what_they_can_do_and_a_waiting_run_what_it_needs(fresh):
    site, url = fresh
    site.call("submit", *site.inputs("r", NAMES, {"a": [1]}), "--db", site.db)
    await_state(url, "r", remedy="start `fedcast worker --stage all --db FILE`")
    assert "remedy    start `fedcast worker" in site.call("status", "r")
    assert "-> start `fedcast worker --stage all --db FILE`" in site.call("doctor")
    plugins = site.folder / "plugins"
    plugins.mkdir()
    for name in [f"lib{i:02}.so" for i in range(66)] + ["notes.txt"]:
        (plugins / name).touch()
    equipped = ["--stage", "select", "--plugin-dir", plugins, "--allow-python", "--db", site.db]
    with site.started("worker", "--stage", "fanout"), site.started("worker", *equipped):
        bare, full = until(lambda: len(both := api(url, "pipeline")["workers"]) == 2 and both)
    assert (bare["engines"], bare["libraries"], bare["database"]) == ("sql", [], None)
    assert (full["engines"], full["database"]) == ("sql, native, python", str(site.db))
    assert full["libraries"] == [f"{plugins}/lib{i:02}.so" for i in range(64)] + ["and 2 more"]
    assert "SQLite 3." in full["versions"]


def test_it_waits_for_a_queue_that_does_not_exist_yet(build, tmp_path):
    site = Site(build, tmp_path, "--queue", tmp_path / "not" / "yet")
    site.call("serve", "--listen", "127.0.0.1:0", "-X", "a=b", status=2)
    with site.started("serve", "--listen", "127.0.0.1:0") as server:
        url = server.stdout.readline().strip()
        for run in ["first", "second"]:
            until(lambda: get(url, "/api/runs").status == 503)
            until(lambda: str(tmp_path / "not" / "yet") in get(url, "/api/runs").text)
            assert not (tmp_path / "not").exists()
            site.call("submit", *site.inputs(run, PATHS, {"a": "$[0]"}))
            await_state(url, run, state="pending")
            shutil.rmtree(tmp_path / "not")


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


def test_a_token_guards_all_but_health(site, url, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    with serving(site, "--token-file", tmp_path / "token") as guarded:
        for path in [
            "/",
            "/app.js",
            "/metrics",
            "/api/runs/odd/failures.csv",
            "/healthz/../api/runs",
        ]:
            assert get(guarded, path).status == 401
            assert get(guarded, path, Authorization=f"Bearer {TOKEN}x").status == 401
        assert get(guarded, "/metrics", Authorization=f"Bearer {TOKEN}").status == 200


def test_it_says_when_the_queue_cannot_be_reached(build, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        site = Site(build, tmp_path, "--brokers", f"127.0.0.1:{deaf.getsockname()[1]}")
        with site.started("serve", "--listen", "127.0.0.1:0") as server:
            url = server.stdout.readline().strip()
            assert get(url, "/healthz").status == get(url, "/api/runs").status == 503
            assert get(url, "/metrics").text.endswith("\nfedcast_queue_up 0\n")
            assert "the queue cannot be reached" in api(url, "runs")["error"]

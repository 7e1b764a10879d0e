"""What a log says of failed clients, and of what users' code prints."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from python_jobs import outcomes, python

INCLUDE = Path(__file__).parents[2] / "lib" / "include"
NATIVE = r"""
#include <fedcast/native.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

FC_EXPORT(work);
void work(fc_in in, fc_out out) {
    const int x = fc_in_int32(fc_in_field(in, "x")).data[0];
    if (x > 0 && x % 997 == 0) dprintf(2, "raw %d\n", x);
    if (x > 0 && x % 1009 == 0) printf("half %d", x);
    if (x == -1) fwrite("\x1b[2J\xff\0\"}\r\n{\n", 1, 12, stdout);
    if (x == -2) printf("last words"), abort();
    if (x == -3) fc_call_fail(in.call, "not today");
    if (x == -4) system("seq -f %04000g 0 19999"), printf("the end"), abort();
    if (x == -5) system("head -c 150000000 /dev/zero");
    if (x == -7) printf("%08192d\n%08193d\n", 0, 0);
    if (x == -6) for (;;) puts("again");
    fc_out_int32(out).data[0] = x;
}
"""
LINE = re.compile(
    r'\S+Z (\w+) stage=(\w+)(?: run=(\S+))?(?: round=(\d+))?(?: client=("(?:[^"\\]|\\.)*"))?'
    r"(?: part=(\S+))? (\| )?(.*)"
)


def native(project, clients):
    work = {"type": "(<c=<>,x=int32> -> int32)", "engine": "native"}
    work |= {"library": "libwork.so", "symbol": "work"}
    job = project.define({"form": "broadcast", "client_processing": work}, "", clients)
    source = project.write("job/work.c", NATIVE)
    library = source.with_name("libwork.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-I", INCLUDE, source, "-o", library], check=True)
    return [*job, "--on-client-error", "skip"]


def parse(log):
    """Each line's level, stage, run, round, client, part, bar and text."""
    return [LINE.fullmatch(line).groups() for line in log.splitlines()]


@pytest.mark.parametrize("queue", ["embedded", "kafka"])
def test_a_json_log_names_each_failed_client_and_whoever_printed(project, queue):
    project.use_queue(queue)
    strange = 'a "\x1b\nb'
    clients = {str(x): x for x in range(20_000)} | {strange: -1, "crash": -2}
    refusers = {f"no {n}": -3 for n in range(30)}
    job = native(project, clients | refusers)
    with project.worker("--log-format", "json", "--plugin-dir", "job", "--patience", "1m"):
        project.call("submit", *job, "--run-id", "r", *project.queue)
        project.await_status("r", "succeeded")
    log = (project.folder / "log").read_bytes()
    assert all(byte >= 32 or byte == 10 for byte in log)
    entries = [each for each in map(json.loads, log.decode().splitlines()) if "client_id" in each]
    assert {(each["stage"], each["run"], each["round"]) for each in entries} == {("map", "r", 1)}

    printed = {(each["client_id"], each["message"]) for each in entries if each.get("printed")}
    assert printed == (
        {(str(x), f"raw {x}") for x in range(997, 20_000, 997)}
        | {(str(x), f"half {x}") for x in range(1009, 20_000, 1009)}
        | {(strange, '\\u001b[2J\\xff\\u0000"}'), (strange, "{"), ("crash", "last words")}
    )
    failed = {each["client_id"]: each["message"] for each in entries if each["level"] == "warning"}
    assert "SIGABRT" in failed.pop("crash")
    assert failed == dict.fromkeys(refusers, "failed: client_processing: not today")


def test_floods_are_cut_but_keep_their_last_words(project):
    project.use_queue("embedded")
    job = native(project, {"many": -4, "long": -5, "quiet": 1})
    with project.worker("--plugin-dir", "job", "--patience", "1m") as worker:
        project.call("submit", *job, "--run-id", "r", *project.queue)
        project.await_status("r", "succeeded")
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{worker.pid}/status").read_text())
    assert int(peak[1]) < 100_000  # "long" has printed 150 MB.
    lines = parse((project.folder / "log").read_text())
    many = [line[-1] for line in lines if line[4] == '"many"' and line[6]]
    assert many[:4000] == [f"{n:04000}" for n in range(4000)]
    assert many[-2:] == [f"{19999:04000}", "the end"]
    notices = (re.fullmatch(r"left out (\d+) printed lines.*", line[-1]) for line in lines)
    left_out = sum(int(notice[1]) for notice in notices if notice)
    long = [line[-1] for line in lines if line[4] == '"long"']
    assert left_out > 10_000 and len(many) + len(long) + left_out == 2 * 20_001 + 1


def test_a_long_line_is_cut_and_an_endless_flood_times_out(project):
    job = native(project, {"wide": -7, "endless": -6})
    done = project.call("run", *job, "--client-timeout", "200ms", "--shard-size", 1)
    assert "timed out" in outcomes(done.stdout)["endless"]
    wide = re.findall(r'client="wide" .*?\| (.*)', done.stderr)
    assert wide == ["0" * 8192, "0" * 8192 + "... (1 more bytes)"]


TALKER = """
import sys, time
print("imported")

def initialize():
    print("starting")
    return 0

def work(x, total):
    print("out", x)
    print("err", x, file=sys.stderr)
    os.system(f"echo shell {x} > /dev/stdout")
    if x == 3 and total:
        print("stuck", end="")
        time.sleep(1000)
    return x

def update(total, more):
    print("total", total + more)
    return total + more, more
"""


def test_run_tags_what_python_prints_in_every_part(project):
    job = {"form": "mapreduce", "aggregate": "sum"}
    job["initialize"] = python("( -> int64)", "initialize")
    job["work"] = python("(<int64,int64> -> int64)", "work")
    job["update"] = python("(<int64,int64> -> <int64,int64>)", "update")
    arguments = project.define(job, TALKER, {"a": 1, "b": 2, "c": 3})
    arguments += ["--rounds", 2, "--run-id", "r", "--workers", 1, "--client-timeout", "700ms"]
    done = project.call("run", *arguments, "--on-client-error", "skip")
    assert [line["output"] for line in map(json.loads, done.stdout.splitlines())] == [6, 3]
    lines = parse(re.sub(r"(?m)^fedcast: .*\n", "", done.stderr))
    assert {(line[0], line[2], line[6]) for line in lines} == {("info", "r", "| ")}
    expected = {
        ("map", str(round), f'"{id}"', "work", f"{stream} {x}")
        for round in (1, 2)
        for x, id in enumerate("abc", 1)
        for stream in ("out", "err", "shell")
    }
    expected |= {("submit", None, None, "initialize", "starting")}
    expected |= {("map", "2", '"c"', "work", "stuck")}
    expected |= {("collect", "1", None, "update", "total 6")}
    expected |= {("collect", "2", None, "update", "total 9")}
    seen = {(line[1], *line[3:6], line[7]) for line in lines}
    assert {line for line in seen if line[-1] != "imported"} == expected
    assert ("submit", None, None, None, "imported") in seen


def test_a_process_that_keeps_printing_holds_up_no_client(project):
    source = """
    import subprocess
    subprocess.Popen(["yes", "y" * 8000])

    def work(context, x):
        return x
    """
    clients = {str(x): x for x in range(200)}
    assert project.run(*project.broadcast("(<<>,int32> -> int32)", source, clients)) == clients

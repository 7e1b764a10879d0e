"""The deployment files, judged by their own tools and fedcast. Run by ops/test-deployment."""

import json
import os
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
OPS = ROOT / "ops"
FEDCAST = Path(os.environ.get("FEDCAST", ROOT / "build/fedcast")).resolve()
STAGES = ["collect", "context", "fanout", "map", "select"]
KUBERNETES_VERSION = "1.33"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def output_of(*command, **options):
    """Warnings count as failures: most of these tools only warn of a key that they do not know."""
    done = run(*command, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def parses(words):
    """The parser refuses a spare operand only after it has accepted all else, and runs nothing."""
    return 'unexpected argument "spare"' in run(FEDCAST, *words, "spare").stderr


def option(words, name):
    found = re.search(rf"{name}[= ](\S+)", " ".join(words))
    return found and found[1]


def check_services(services):
    """Each is a command line, with the seconds that it is given between SIGTERM and SIGKILL."""
    for words, grace in services:
        assert parses(words), words
        if words[0] == "worker":
            assert int(option(words, "--drain-timeout").removesuffix("s")) < grace
    roles = [option(words, "--stage") or words[0] for words, _ in services]
    assert sorted(roles) == [*STAGES, "serve"]


def check_image(image):
    assert image == "fedcast:" + output_of(FEDCAST, "--version").split()[1]


@pytest.mark.parametrize("line", ["--stage mop", "--stage map --drain 5s", "--stage map more"])
def test_a_wrong_command_line_is_noticed(line):
    assert not parses(["worker", *line.split()])


def test_systemd(tmp_path):
    services = []
    for unit in (OPS / "systemd").iterdir():
        text = unit.read_text()
        copy = tmp_path / unit.name
        copy.write_text(text.replace("ExecStart=fedcast", f"ExecStart={FEDCAST}"))
        instance = str(copy).replace("@.service", "@map.service")
        output_of("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", instance)
        output_of("systemd-analyze", "security", "--offline=yes", "--threshold=20", instance)

        line = re.search(r"^ExecStart=fedcast (.*) \$OPTIONS$", text, re.MULTILINE)[1]
        grace = re.search(r"^TimeoutStopSec=(\d+)s$", text, re.MULTILINE)
        for words in {line.replace("%i", stage) for stage in STAGES}:
            services.append((words.split(), grace and int(grace[1])))
    check_services(services)


def test_dockerfile():
    output_of("hadolint", "--failure-threshold=warning", OPS / "docker/Dockerfile")


@pytest.mark.parametrize("database", ["", "server.db"])
def test_compose(database):
    command = ["docker-compose", "-f", OPS / "docker/compose.yaml", "config", "--format=json"]
    variables = {"FEDCAST_TOKEN": "x" * 32, "FEDCAST_DB": database}
    services = json.loads(output_of(*command, env=os.environ | variables))["services"]
    del services["kafka"]
    for service in services.values():
        check_image(service["image"])
        assert service["stop_grace_period"] == "1m0s"
    check_services([(service["command"], 60) for service in services.values()])
    for stage in ("select", "collect"):
        given = option(services[stage]["command"], "--db")
        assert given == (f"/data/{database}" if database else None)


def kubernetes_objects():
    for path in (OPS / "kubernetes").iterdir():
        for document in yaml.safe_load_all(path.read_text()):
            yield from document.get("items", [document])


def test_kubernetes_schemas():
    for item in kubernetes_objects():
        kubernetes_validate.validate(item, KUBERNETES_VERSION, strict=True)


def check_volumes(pod, container, defined):
    mounts = container["volumeMounts"]
    assert {mount["name"] for mount in mounts} == {volume["name"] for volume in pod["volumes"]}
    for volume in pod["volumes"]:
        if "secret" in volume:
            assert ("Secret", volume["secret"]["secretName"]) in defined
        if "persistentVolumeClaim" in volume:
            assert (
                "PersistentVolumeClaim",
                volume["persistentVolumeClaim"]["claimName"],
            ) in defined
    settings = container["args"] + [f"={variable['value']}" for variable in container["env"]]
    for path in re.findall(r"=(/\S+)", " ".join(settings)):
        assert any(Path(path).is_relative_to(mount["mountPath"]) for mount in mounts), path


def test_kubernetes_pods():
    defined = {(item["kind"], item["metadata"]["name"]): item for item in kubernetes_objects()}
    services = []
    for (kind, _), item in defined.items():
        if kind == "Deployment":
            pod = item["spec"]["template"]["spec"]
            (container,) = pod["containers"]
            check_image(container["image"])
            check_volumes(pod, container, defined)
            services.append((container["args"], pod.get("terminationGracePeriodSeconds", 30)))
    check_services(services)

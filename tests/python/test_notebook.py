"""The package in a real Jupyter kernel, and with PyTorch's objects in its functions."""

import contextlib
import os
import subprocess
import sys

from jupyter_client.manager import KernelManager

DEFINITION = """
import hashlib, pathlib, tempfile, time
import fedcast

class Doubler:
    def __call__(self, x):
        return 2 * x

def work(x, _):
    if x < 0:
        pathlib.Path(READY).write_text("")
        time.sleep(600)
    time.sleep(0.3)
    return Doubler()(x)

job = fedcast.mapreduce(fedcast.returns("int64", work), lambda s, n: (s, n), sample=1)
job.save(folder := pathlib.Path(tempfile.mkdtemp(dir="."), "job"))
print(hashlib.sha256(b"".join(f.read_bytes() for f in sorted(folder.iterdir()))).hexdigest())
"""


@contextlib.contextmanager
def kernel(folder):
    manager = KernelManager(transport="ipc", ip=str(folder / "kernel"))
    manager.start_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder / "ipython")})
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(120)
        yield manager, client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def cell(client, code):
    messages = []
    reply = client.execute_interactive(code, output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok", reply["content"]
    return [message["content"] for message in messages]


def printed(contents):
    return "".join(each["text"] for each in contents if each.get("name") == "stdout")


def test_a_notebook_defines_the_same_job_shows_progress_and_can_interrupt(tmp_path):
    os.mkfifo(tmp_path / "ready")
    ready = f"READY = {str(tmp_path / 'ready')!r}"
    with kernel(tmp_path) as (_, client):
        cell(client, ready)
        first = printed(cell(client, DEFINITION))

    with kernel(tmp_path) as (manager, client):
        cell(client, f"import numpy.random; {ready}")
        assert printed(cell(client, DEFINITION)) == printed(cell(client, DEFINITION)) == first

        contents = cell(client, "print(fedcast.run(job, [1, 2], rounds=2).outputs)")
        assert printed(contents) == "[np.int64(6), np.int64(6)]\n"
        bars = [each for each in contents if "data" in each]
        assert len({bar["transient"]["display_id"] for bar in bars}) == 1 < len(bars)
        assert bars[-1]["data"] == {
            "text/html": '<progress value="4" max="4"></progress> round 2/2  4/4 clients',
            "text/plain": "round 2/2  4/4 clients",
        }

        client.execute("fedcast.run(job, [-1])")
        subprocess.run(["cat", tmp_path / "ready"], timeout=120, check=True)
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"


TORCH = """
import fedcast, hashlib, pathlib, sys, torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
        self.tied = self.layers[0].weight
        self.register_buffer("none", torch.empty(0, 2), persistent=False)
        self.register_buffer("scale", torch.arange(6).to(torch.bfloat16)[::3], persistent=False)

    def forward(self, x):
        assert self.tied is self.layers[0].weight and self.tied.requires_grad
        return self.layers(x) * self.scale

torch.manual_seed(0)
net, x = Net().eval(), torch.randn(4, 3)
job = fedcast.broadcast(lambda _, x: net(torch.from_numpy(x)), sample=x)
job.save(sys.argv[1])
if sys.argv[1] == "first":
    torch.testing.assert_close(torch.from_numpy(fedcast.run(job, [x])[0].value), net(x))
print(hashlib.sha256(pathlib.Path(sys.argv[1], "functions.pickle").read_bytes()).hexdigest())
"""


def test_a_captured_model_travels_and_gives_the_same_bytes(tmp_path):
    first, second = (
        subprocess.check_output([sys.executable, "-c", TORCH, name], cwd=tmp_path)
        for name in ("first", "second")
    )
    assert first == second

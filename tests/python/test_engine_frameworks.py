"""The python engine with torch and JAX, through the command."""

import json
import subprocess
from pathlib import Path

FEDCAST = Path(__file__).parents[2] / "build" / "fedcast"


def run(folder, source, signature, server, clients, *options, **keys):
    part = {"type": signature, "engine": "python", "file": "job.py", "function": "work", **keys}
    job = {"format": 1, "form": "broadcast", "client_processing": part}
    (folder / "job.json").write_text(json.dumps(job))
    (folder / "job.py").write_text(source)
    (folder / "server.json").write_text(json.dumps(server))
    lines = (json.dumps({"client_id": id, "data": data}) for id, data in clients.items())
    (folder / "clients.jsonl").write_text("\n".join(lines))
    command = [FEDCAST, "run", ".", "--server", "server.json", "--clients", "clients.jsonl"]
    output = subprocess.check_output([*command, *options], cwd=folder, timeout=200)
    return {line["client_id"]: line["result"] for line in map(json.loads, output.splitlines())}


TORCH = """
def work(weights, x):
    import torch  # So a child's first call is the one that imports it.

    draws = torch.cat([torch.randn(1, dtype=torch.float64), torch.rand(1)])
    w = torch.from_numpy(weights)
    w -= float(x)
    total = (w * torch.ones(1, requires_grad=True)).sum()
    return draws, [total, total], torch.tensor(1.5, dtype=torch.bfloat16), torch.get_num_threads()
"""


def test_torch_is_seeded_writes_to_its_inputs_and_gives_tensors(tmp_path):
    size = 1 << 17
    signature = f"(<float32[{size}],int32> -> <float64[2],float32*,bfloat16,int32>)"
    inputs = (tmp_path, TORCH, signature, [4] * size)
    results = run(*inputs, {"a": 1, "b": 2, "c": 3}, "--seed", "1", "--workers", "1")
    assert run(*inputs, {"c": 3, "a": 1, "b": 2}, "--seed", "1", "--workers", "1") == results
    assert len({draw for result in results.values() for draw in result[0]}) == 6
    assert [result[1:] for result in results.values()] == [
        [[size * left] * 2, 1.5, 1] for left in (3, 2, 1)
    ]


JAX = """
import jax, jax.numpy as jnp, numpy as np

slope = jax.jit(jax.grad(lambda w, x: (w * x).sum() ** 2))

def work(w, x):
    return slope(w, x.astype(np.float32)), jnp.asarray(x) * 2, x.dtype.name
"""


def test_jax_takes_and_gives_bfloat16(tmp_path):
    signature = "(<float32[2],bfloat16[2]> -> <float32[2],bfloat16[2],str>)"
    results = run(tmp_path, JAX, signature, [1, 2], {"a": [3, 0.5]})
    assert results == {"a": [[24, 4], [6, 1], "bfloat16"]}

import re
import subprocess
import sys
from pathlib import Path

import torch

ROOT = Path(__file__).parents[2]


def run_page(name):
    names = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL):
        exec(code, names)
    return names


def test_the_pytorch_page():
    torch.manual_seed(0)
    names = run_page("pytorch.md")
    torch.testing.assert_close(names["model"].weight, torch.ones(1, 3), rtol=0, atol=0.01)
    assert names["outcome"].round == 40
    assert names["outcome"].value["evaluate"]["error"] < 0.3


def test_the_flower_page():
    metrics = run_page("flower.md")["result"].train_metrics_clientapp
    assert [round(metrics[number]["error"], 9) for number in (1, 2)] == [4, 2]


def test_the_pytorch_example_learns(tmp_path):
    flags = ["--rounds", "2", "--cohort", "2", "--evaluate-every", "2", "--save", tmp_path / "m.pt"]
    command = [sys.executable, ROOT / "examples" / "pytorch" / "fashion.py", *flags]
    output = subprocess.check_output(command, text=True, timeout=300)
    assert float(re.search(r"round 2 loss \S+ accuracy (\S+)", output)[1]) > 0.6
    assert torch.load(tmp_path / "m.pt")["1.num_batches_tracked"] == 2 * 600 // 20

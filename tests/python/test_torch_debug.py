"""A failed client of a PyTorch model that takes several chunks, run again."""

import fedcast
import fedcast.torch
import pytest
import torch
import torch_models as models
from torch import nn


def train(model, data):
    metrics = models.train(model, data)
    if fedcast.call().round == 3 and len(data["y"]) == 11:
        # It follows from every weight, the client's data, and what dropout drew.
        raise ValueError(f"loss {metrics['loss'].item()!r}")
    return metrics


def test_a_failed_client_gets_the_same_weights_and_dropout(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("FEDCAST_KEEP_FAILED", "1")
    clients = models.make_clients([6, 11, 7])
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 8192), nn.Dropout(0.5), nn.Linear(8192, 3))
    job = fedcast.torch.fedavg(model, train, sample=clients["c0"])
    with pytest.raises(fedcast.RunFailed, match="round 3.*ValueError: loss") as caught:
        fedcast.run(job, clients, rounds=5, workers=1)

    shown = caught.value.run.debug(job)
    assert (shown["client_id"], shown["round"], shown["step"]) == ("c1", 3, "train")
    assert "ValueError: loss" in shown["error"] and shown["error"] + "\n" in str(caught.value)
    torch.testing.assert_close(
        torch.as_tensor(shown["data"]["y"]), models.tensors(clients["c1"])["y"]
    )

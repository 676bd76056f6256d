"""The manual's script, under torchrun."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict

import numpy as np

from tests.support import ROOT, require

torch = require("torch")


def torchrun(ranks, *arguments):
    """Return the batches that each rank printed, by epoch and rank."""
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *loopback]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    script = ROOT / "docs" / "load" / "train_distributed.py"
    run = subprocess.run([*command, script, *arguments], env=environment, capture_output=True, text=True, timeout=400)
    assert run.returncode == 0, run.stderr
    batches = defaultdict(list)
    for epoch, rank, samples in re.findall(r"epoch (\d+) rank (\d+) samples (.*)", run.stdout):
        batches[int(epoch), int(rank)].append(json.loads(samples))
    return batches


def test_three_ranks_stop_in_mid_epoch_and_two_go_on_having_seen_each_sample_once(tmp_path):
    for number in range(41):
        np.save(tmp_path / f"{number}.npy", np.float32([number / 41, 2 * number / 41 + 1]))
    checkpoint = tmp_path / "checkpoint.pt"
    before = torchrun(3, tmp_path, checkpoint, "--stop-after=2")
    after = torchrun(2, tmp_path, checkpoint, "--epochs=30")

    assert {key: len(batches) for key, batches in before.items()} == {(0, 0): 2, (0, 1): 2, (0, 2): 2}
    assert [len(after[0, rank]) for rank in range(2)] == [3, 3]
    for epoch in range(30):
        seen = [x for run in (before, after) for rank in range(3) for batch in run[epoch, rank] for x in batch]
        assert sorted(seen) == list(range(41))
    model = torch.load(checkpoint)["model"]
    np.testing.assert_allclose([model["weight"].item(), model["bias"].item()], [2, 1], atol=0.25)

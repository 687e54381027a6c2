"""A peer script for the stand-in PyTorch. PEERS names its jobs: a process's with commas, and processes with spaces."""

import os
import signal
import sys
import time
from functools import partial

import timing
import torch


def prepare(name, shape):
    runs = 0

    def run():
        nonlocal runs
        runs += 1
        if name == "raises":
            raise ValueError("no kernel\nfor that")
        if name == "crashes" and runs > 1:
            os._exit(7)
        if name == "hangs" and runs > 1:
            signal.pause()
        if name == "interrupts" and runs == 2:
            os.kill(int(os.environ["SCRIPT_PID"]), signal.SIGTERM)
            signal.pause()
        if name.startswith("dawdles"):  # the GPU idles unless it has 20 flushes to do
            time.sleep(0.012)
            torch.gpu.milliseconds += max(0, 20 - torch.gpu.flushes)
        torch.work({"long": 1000, "slow": 100}.get(name, 0.5) * (9 if runs == 4 else 1))
        return torch.Number({"wrong": 1.1, "nan": "nan"}.get(name, 1.003))

    print("prepared", name, flush=True)
    extras = {"keeps": {"kept_bytes": 4096}, "dawdles-hidden": {"most_flushes": 32}}.get(name, {})
    return timing.Trial("1.0", run, lambda got: (got, torch.Number(1)), **extras)


if __name__ == "__main__":
    os.environ["SCRIPT_PID"] = str(os.getpid())
    if os.environ["PEERS"].startswith("hangs"):
        timing.ROW_LIMIT = 0.1
    groups = [
        [timing.Job(name, "p", {"n": 1}, partial(prepare, name), heavy=name == "long") for name in names.split(",")]
        for names in os.environ["PEERS"].split()
    ]
    sys.exit(timing.main(__doc__, groups))

"""Stands in for PyTorch: a GPU whose clock moves only when it is given work."""

import os
from types import SimpleNamespace

uint8 = None
gpu = SimpleNamespace(milliseconds=0.0, cold=False, flushes=0)


def work(milliseconds):
    """Takes half the time if the L2 has not been flushed since the last work."""
    gpu.milliseconds += milliseconds if gpu.cold else milliseconds / 2
    gpu.cold, gpu.flushes = False, 0


def empty(size, dtype, device):
    def zero_():
        gpu.milliseconds += 1
        gpu.flushes += 1
        gpu.cold = size >= 4 * cuda.get_device_properties(0).L2_cache_size

    return SimpleNamespace(zero_=zero_)


class Event:
    def __init__(self, enable_timing):
        assert enable_timing

    def record(self):
        self.at = gpu.milliseconds

    def elapsed_time(self, end):
        return end.at - self.at


class Number(float):
    """A tensor of one element."""

    def __sub__(self, other):
        return Number(float(self) - other)

    def __truediv__(self, other):
        return Number(float(self) / other)

    def norm(self, dim):
        return Number(abs(self))

    def max(self):
        return self


def get_device_name(index):
    if not os.environ.get("CARD"):
        raise RuntimeError("no driver")
    return os.environ["CARD"]


def set_num_threads(count):
    pass


def set_grad_enabled(enabled):
    pass


cuda = SimpleNamespace(
    Event=Event,
    get_device_name=get_device_name,
    get_device_properties=lambda index: SimpleNamespace(L2_cache_size=50 << 20),
    synchronize=lambda: None,
)

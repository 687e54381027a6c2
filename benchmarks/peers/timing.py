"""Times libraries as the harness times kernels, and writes the file that `cudatour run --peers` reads.

The jobs are dealt out to processes. Those import and compile side by side, then take turns on the GPU.
So a library that crashes or hangs costs only the rows of its own process. docs/benchmarks.md has the method.
"""

import argparse
import json
import multiprocessing
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

SCHEMA = 1
EXIT_MISSING = 3
DEVICE = "cuda"

# As in common/harness/timer.go. Times are in seconds.
WARM_UP_TIME, SAMPLE_TIME, BATCH_TIME = 0.05, 0.2, 0.1
SLOW_SAMPLES, MIN_SAMPLES, MAX_SAMPLES, BATCH_SAMPLES = 3, 5, 301, 10
FLUSH_FACTOR, MAX_FLUSHES = 4, 16

# How long a process may take over all that it compiles, and over one row.
COMPILE_LIMIT, ROW_LIMIT = 900.0, 30.0
# A row of BF16 results is off by about 0.3% of its length. A call that computes something else is off by all of it.
TOLERANCE = 0.02

Row = dict[str, Any]
Shape = dict[str, int]


@dataclass(frozen=True)
class Trial:
    """A library's call on its inputs."""

    version: str
    run: Callable[[], Any]
    # Takes what run returned, and gives some rows of the result and their true values.
    sample: Callable[[Any], tuple[Any, Any]]
    # The memory that a layer keeps for its backward pass.
    kept_bytes: int = 0
    # How many flushes may keep the GPU busy while Python enqueues a run. What they do not cover counts as its time.
    most_flushes: int = MAX_FLUSHES

    def about(self) -> Row:
        return {"version": self.version} | ({"kept_bytes": self.kept_bytes} if self.kept_bytes else {})


@dataclass(frozen=True)
class Job:
    """One row: a peer, at the problem and the shape of a chapter's row."""

    peer: str
    problem: str
    shape: Shape
    prepare: Callable[[Shape], Trial]
    # What the peer computes, if not the problem itself.
    computes: str = ""
    # A heavy job waits for its turn even to be prepared, since one run of it would disturb other timings.
    heavy: bool = False

    def row(self, result: Row) -> Row:
        about = {"computes": self.computes} if self.computes else {}
        return {"peer": self.peer, "problem": self.problem, "shape": self.shape} | about | result


class Timer:
    """Takes samples between two events, each after a flush of the L2."""

    def __init__(self) -> None:
        import torch

        self.cuda = torch.cuda
        size = max(FLUSH_FACTOR * self.cuda.get_device_properties(0).L2_cache_size, 64 << 20)
        self.flush = torch.empty(size, dtype=torch.uint8, device=DEVICE)

    def sample(self, run: Callable[[], Any], count: int, flushes: int, batch: int) -> list[float]:
        times: list[float] = []
        while len(times) < count:
            pairs = [
                [self.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(min(batch, count - len(times)))
            ]
            for start, end in pairs:
                for _ in range(flushes):
                    self.flush.zero_()
                start.record()
                run()
                end.record()
            self.cuda.synchronize()
            times += [start.elapsed_time(end) / 1e3 for start, end in pairs]
        return times

    def measure(self, run: Callable[[], Any], most_flushes: int) -> Row:
        flush_time = min(self.sample(self.flush.zero_, 3, flushes=1, batch=3))
        host_times = []

        def clocked() -> None:
            start = time.perf_counter()
            run()
            host_times.append(time.perf_counter() - start)

        [once] = self.sample(clocked, 1, MAX_FLUSHES, batch=1)
        if once > SAMPLE_TIME:
            return summarise([once, *self.sample(run, SLOW_SAMPLES - 1, MAX_FLUSHES, batch=1)])
        once = min(once, *self.sample(clocked, 2, MAX_FLUSHES, batch=1))
        # The GPU must still be flushing when Python has enqueued the run, also on a call that takes it twice as long.
        flushes = min(1 + int(2 * statistics.median(host_times) / flush_time), most_flushes)
        lap = once + flushes * flush_time
        batch = min(max(int(BATCH_TIME / lap), 1), BATCH_SAMPLES)
        self.sample(run, min(int(WARM_UP_TIME / lap), MAX_SAMPLES), flushes, batch)
        return summarise(self.sample(run, min(max(int(SAMPLE_TIME / lap), MIN_SAMPLES), MAX_SAMPLES), flushes, batch))


def summarise(times: list[float]) -> Row:
    ordered, count, median = sorted(times), len(times), statistics.median(times)
    spread = (ordered[count - 1 - count // 4] - ordered[count // 4]) / median
    return {"time_us": round(median * 1e6, 3), "spread": round(spread, 5), "samples": count}


def first_line(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [""]
    return f"{type(error).__name__}: {lines[0][:300]}"


def checked(job: Job) -> Trial | str:
    """Prepares a job and runs it once, which compiles it. Returns why, if it cannot be timed."""
    try:
        trial = job.prepare(job.shape)
        got, want = trial.sample(trial.run())
        error = float(((got - want).norm(dim=-1) / want.norm(dim=-1)).max())
    except Exception as failure:  # noqa: BLE001 - whatever a library raises, it costs one row
        return first_line(failure)
    return trial if error <= TOLERANCE else f"its result is wrong: a row is off by {error:.0%} of its length"


def serve(jobs: list[Job], parent: Connection) -> None:
    """Is a process's whole life. It sends the card's name, and then a job's result each time that it is asked."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        import torch

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        card, timer = torch.cuda.get_device_name(0), Timer()
    except Exception as failure:  # noqa: BLE001 - PyTorch has several ways to say that there is no GPU
        parent.send({"skipped": f"the peers need PyTorch and a GPU ({first_line(failure)})"})
        return
    trials = [None if job.heavy else checked(job) for job in jobs]
    parent.send({"card": card, "failures": [trial for trial in trials if isinstance(trial, str)]})
    for job, early in zip(jobs, trials):
        try:
            parent.recv()
        except EOFError:
            return
        trial = early or checked(job)
        try:
            result = (
                {"skipped": trial}
                if isinstance(trial, str)
                else trial.about() | timer.measure(trial.run, trial.most_flushes)
            )
        except Exception as failure:  # noqa: BLE001
            result = {"skipped": first_line(failure)}
        parent.send(result)


class Worker:
    """The parent's end of a process."""

    def __init__(self, jobs: list[Job]) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["torch"])  # imported once for all
        self.jobs = jobs
        self.lost: Row | None = None
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(jobs, other_end))
        self.process.start()
        other_end.close()

    def reply(self, limit: float) -> Row:
        try:
            if self.pipe.poll(limit):
                answer: Row = self.pipe.recv()
                return answer
            self.lost = {"skipped": f"its process was stopped after {limit:.0f} s without an answer"}
        except (EOFError, OSError):
            self.process.join(limit)
            self.lost = {"skipped": f"its process ended with status {self.process.exitcode}"}
        self.process.kill()
        self.process.join()
        return self.lost

    def ready(self) -> Row:
        answer = self.reply(COMPILE_LIMIT)
        if "skipped" in answer:
            self.lost = answer
        return answer

    def next_result(self) -> Row:
        if self.lost:
            return self.lost
        try:
            self.pipe.send(None)
        except OSError:
            pass  # the reply says how the process ended
        return self.reply(ROW_LIMIT)


def document(card: str, rows: list[Row]) -> str:
    return json.dumps({"schema": SCHEMA, "card": card, "rows": rows}, indent=2) + "\n"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def take_turns(workers: list[Worker], card: str, path: Path) -> int:
    turns = [(worker, job) for worker in workers for job in worker.jobs]
    turns.sort(key=lambda turn: turn[1].heavy)
    rows = [job.row({"skipped": "the script was stopped before this row"}) for _, job in turns]
    partial = path.with_name(path.name + ".partial")
    for i, (worker, job) in enumerate(turns):
        rows[i] = row = job.row(worker.next_result())
        partial.write_text(document(card, rows))
        partial.replace(path)
        sizes = ",".join(f"{name}={value}" for name, value in job.shape.items())
        outcome = f"skipped: {row['skipped']}" if "skipped" in row else f"{row['time_us']:,.1f} us"
        say(f"{job.peer}, {job.problem} at {sizes}: {outcome}")
    return 0 if any("time_us" in row for row in rows) else EXIT_MISSING


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("file", nargs="?", type=Path, help="where to write the times")
    mode.add_argument("--warm", action="store_true", help="only compile, into the libraries' caches")
    mode.add_argument("--list", action="store_true", help="print the rows that would be timed; needs no PyTorch")
    parser.add_argument("--wait", action="store_true", help="compile, then wait for a line of input before timing")
    arguments = parser.parse_args()
    if path := arguments.file:
        if path.exists() and not path.is_file() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            parser.error(f"cannot write {path}: name a plain file in a folder that you may write to")
    elif arguments.wait:
        parser.error("--wait needs a file to write the times to")
    return arguments


def main(description: str | None, groups: list[list[Job]]) -> int:
    """Is a script's main function. Each group of jobs gets a process."""
    arguments = parse_arguments(description)
    if arguments.list:
        print(document("none", [job.row({"skipped": "only listed"}) for jobs in groups for job in jobs]), end="")
        return 0
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    workers: list[Worker] = []
    try:
        workers.extend(Worker(sorted(jobs, key=lambda job: job.heavy)) for jobs in groups)
        answers = [worker.ready() for worker in workers]
        failures = [failure for answer in answers for failure in answer.get("failures", [answer.get("skipped")])]
        for failure in dict.fromkeys(failures):
            say(failure)
        cards = [answer["card"] for answer in answers if "card" in answer]
        if not cards or arguments.warm:
            return EXIT_MISSING if failures else 0
        if arguments.wait:
            say("Compiled. Press Enter when the GPU is idle.")
            sys.stdin.readline()
        return take_turns(workers, cards[0], arguments.file)
    finally:
        for worker in workers:
            worker.process.kill()

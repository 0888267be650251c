"""What an engine is, and which one to use."""

import os
import subprocess
from collections.abc import Sequence
from functools import cache
from typing import Protocol

from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.embedding.members import Member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import Training
from sesam_cli.errors import InputError, suggest
from sesam_cli.machine import memory_bytes, thread_count

ENGINES = ("auto", "cpu", "keras")


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def threads(self) -> int: ...

    def describe(self) -> str: ...

    def train(
        self, members: Sequence[Member], training: Training, monitor: Monitor
    ) -> list[Member]:
        """Trained copies of the members. Each call starts its optimisers afresh."""


def choose_engine(name: str = "auto", jobs: int | None = None) -> Engine:
    """`auto` is Keras if there is a GPU that its backend can use, and the CPU engine otherwise."""
    if name not in ENGINES:
        raise InputError(f"There is no engine '{name}'. {suggest(name, ENGINES)}")
    threads = thread_count(jobs)
    if name == "cpu" or (name == "auto" and not _backend_sees_gpu()):
        return CpuEngine(threads)
    from sesam_cli.embedding.keras_engine import KerasEngine

    device_memory = gpu_memory() if _backend_sees_gpu() else memory_bytes()
    return KerasEngine(threads, memory=device_memory // 2)


@cache
def gpu_memory() -> int:
    """Free bytes on the NVIDIA GPU, or 0. Asks the driver, since TensorFlow is slow to load."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if visible in ("", "-1"):
        return 0
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True)
        free = [int(mebibytes) << 20 for mebibytes in answer.stdout.split()]
    except (OSError, subprocess.SubprocessError, ValueError):
        return 0
    chosen = free[int(visible) :][:1] if visible.isdigit() else []
    return min(chosen or free, default=0)


def _backend_sees_gpu() -> bool:
    if not gpu_memory():
        return False
    try:
        from sesam_cli.embedding.keras_engine.backend import sees_gpu
    except InputError:
        return False
    return sees_gpu()

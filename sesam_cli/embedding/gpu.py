"""The NVIDIA GPU as its driver reports it. That is quick, and TensorFlow is slow to load."""

import os
import subprocess
import sys
from functools import cache

# For a MIG slice, or a card that shares the host's memory: less than the smallest of them has.
UNKNOWN_MEMORY = 4 << 30


def first_visible() -> str:
    """The one GPU that sesam uses: an index, or the UUID of a card or of a MIG slice."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()


@cache
def gpu_memory() -> int:
    """Free bytes on the first visible GPU, or 0 if there is none."""
    visible = first_visible()
    if not visible or visible.startswith("-"):
        return 0
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True)
    except OSError, subprocess.SubprocessError:
        return 0
    cards = [line.split(", ") for line in answer.stdout.splitlines() if line.count(", ") == 2]
    for index, uuid, free in cards:
        if (visible == index or uuid.startswith(visible)) and free.isdigit():
            return max(1, int(free) << 20)
    return UNKNOWN_MEMORY if cards else 0


def unused_gpu_advice() -> str:
    """What to do about a GPU that Keras does not see."""
    if sys.platform == "win32":
        remedy = 'Neither TensorFlow nor JAX uses one on Windows: in WSL2, pip install ".[gpu]"'
    elif os.environ.get("KERAS_BACKEND") == "jax":
        remedy = 'JAX needs its CUDA build: pip install "jax[cuda12]"'
    else:
        remedy = (
            'In a checkout, pip install ".[gpu]"; or pip install "jax[cuda12]" '
            "and set KERAS_BACKEND=jax"
        )
    return f"There is a GPU, but Keras cannot use it. {remedy}"

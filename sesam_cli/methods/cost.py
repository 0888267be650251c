"""Rough forecasts of time and memory, made from shapes and what the stages declare."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.embedding.engines import Engine, choose_engine
from sesam_cli.embedding.timing import Workload, timed_rate
from sesam_cli.errors import InputError
from sesam_cli.machine import memory_bytes
from sesam_cli.methods.method import Method
from sesam_cli.methods.roles import Link, chain_of
from sesam_cli.methods.stage import Cost, Shape

INTERPRETER_BYTES = 400e6
MAX_HOURS = 4
TIMED_ABOVE_SECONDS = 60


class Forecast(NamedTuple):
    work: float  # For each repeat.
    work_once: float  # What depends on neither labels nor repeat.
    memory: float
    kept: float  # Bytes, if all its shared work is done ahead.
    threads: int  # That its costliest stage keeps busy.
    workload: Workload | None  # Of that stage.


def costs(method: Method, shape: Shape) -> Iterator[tuple[Link, Shape, Cost]]:
    for link in chain_of(method):
        cost = link.stage.cost(shape, link.settings)
        yield link, shape, cost
        shape = shape._replace(features=cost.width or shape.features)


def check(method: Method, shape: Shape) -> None:
    """Raise if a stage cannot run on data of this shape."""
    for link, given, _ in costs(method, shape):
        link.stage.check(given, link.settings)


def forecast(fits: Iterable[tuple[Method, Shape]]) -> Forecast:
    """Of fits in one repeat, with the work that they share counted once."""
    parts: dict[tuple[bool, Hashable], tuple[float, float]] = {}
    memory, most, costliest = 0.0, 0.0, Cost()
    for method, shape in fits:
        needed = 24.0 * shape.rows * shape.features
        for link, _, cost in costs(method, shape):
            varies = link.is_random or link.sees_labels
            own = (link.identity, link.sees_labels and shape.labels), (cost.work, 0.0)
            for key, part in own, *cost.shared.items():
                parts[varies, key] = max(part, parts.get((varies, key), part))
                if part[0] > most:
                    most, costliest = part[0], cost
            needed += cost.memory
        memory = max(memory, needed)
    return Forecast(
        work=sum(work for (varies, _), (work, _) in parts.items() if varies),
        work_once=sum(work for (varies, _), (work, _) in parts.items() if not varies),
        memory=INTERPRETER_BYTES + memory,
        kept=sum(kept for _, kept in parts.values()),
        threads=costliest.threads,
        workload=costliest.workload,
    )


def seconds_for(needs: Sequence[Forecast], engine: Engine, may_time: bool) -> float:
    """Long training on this machine's cores is forecast by timing a moment of its largest part."""
    training = [need for need in needs if need.workload]
    work, rate = sum(need.work for need in training), engine.rate
    if may_time and isinstance(engine, CpuEngine) and work / rate > TIMED_ABOVE_SECONDS:
        rate = timed_rate(engine, max(training, key=lambda need: need.work).workload)
    return work / rate + sum(need.work for need in needs if not need.workload) / engine.rate


def require_memory(what: object, needed: float) -> None:
    if needed > memory_bytes():
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{memory_bytes() / 1e9:.1f} GB. Lower ensemble.size or graph.k."
        )


def engine_for(method: Method, threads: int) -> Engine:
    """Looking for a GPU takes seconds, so it is done only for a method that could use one."""
    trains = any(link.stage.uses_engine for link in chain_of(method))
    return choose_engine("auto" if trains else "cpu", threads)


def require_affordable(method: Method, shape: Shape, fits: int, threads: int) -> None:
    """For a caller that has no way to stop and resume."""
    check(method, shape)
    needs = forecast([(method, shape)])
    require_memory("This method", needs.memory)
    # The usual rate, not a timed one, so that a command is not refused one day and run the next.
    hours = fits * needs.work / engine_for(method, threads).rate / 3600
    if hours > MAX_HOURS:
        raise InputError(
            f"Fitting this method {fits} times, for the answers and the estimate, would take about "
            f"{hours:.0f} hours. Use --method auto, or --set ensemble.epochs=10."
        )

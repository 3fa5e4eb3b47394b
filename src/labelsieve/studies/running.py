"""Many independent runs on all cores or a cluster, each kept so that a study can resume."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from threadpoolctl import threadpool_limits

from labelsieve import cluster
from labelsieve.io import created

Measures = dict[str, Any]


class Task(NamedTuple):
    """`work(data, setting, parts)` gives the measures of each part, which share their set-up."""

    setting: Any
    parts: Mapping[str, Any]  # by a key that stands for all that its measures depend on


@dataclass(frozen=True)
class Runner:
    n_jobs: int
    cluster: Any
    cache: str | Path | None  # a JSON Lines file
    on_progress: Callable[[int, int], None]

    def run(
        self, work: Callable[..., list[Measures]], data: Any, tasks: list[Task]
    ) -> dict[str, Measures]:
        keys = {key for task in tasks for key in task.parts}
        done = {key: measures for key, measures in self._kept() if key in keys}
        left = (Task(s, {k: p for k, p in parts.items() if k not in done}) for s, parts in tasks)
        self.on_progress(len(done), len(keys))
        with cluster.using(self.cluster):
            for found in self._finished(
                partial(_measured, work, data), [t for t in left if t.parts]
            ):
                done |= found
                if self.cache is not None:  # behind a line end, in case the last was cut short
                    with created(Path(self.cache)).open("a", encoding="ascii") as file:
                        file.write("".join(f"\n{json.dumps(pair)}" for pair in found.items()))
                self.on_progress(len(done), len(keys))
        return done

    def _finished(self, work: Callable[[Task], Any], tasks: list[Task]) -> Iterable[Any]:
        if cluster.is_in_use():
            return (found for _, found in cluster.finished(work, tasks))
        parallel = joblib.Parallel(self.n_jobs, return_as="generator_unordered", batch_size=1)
        return parallel(map(joblib.delayed(work), tasks)) if tasks else ()

    def _kept(self) -> Iterator[tuple[str, Measures]]:
        if self.cache is None or not Path(self.cache).exists():
            return
        for line in Path(self.cache).read_bytes().splitlines():
            try:
                key, measures = json.loads(line)
            except (ValueError, TypeError):
                continue
            yield key, measures


def _measured(work: Callable[..., list[Measures]], data: Any, task: Task) -> dict[str, Measures]:
    with threadpool_limits(1):  # sums must come out the same on any number of cores
        return dict(
            zip(task.parts, work(data, task.setting, list(task.parts.values())), strict=True)
        )

"""Random streams. A replicate's numbers depend on its stream's name and its own number alone."""

import copy
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from simstudy.core.arrays import Integers

Stream = tuple[int, int]
"""A Philox key. The replicate's number is the top word of the counter."""
Place = tuple[Stream, int]
"""A stream and a replicate's number."""


def stream(seed: int, process: str, parameters: str, method: str | None = None) -> Stream:
    digest = hashlib.sha256(json.dumps([seed, process, parameters, method]).encode()).digest()
    return int.from_bytes(digest[:8], "little"), int.from_bytes(digest[8:16], "little")


class Generators:
    """Generators that are moved to each replicate's stream: that takes 1 µs, and making one 16."""

    def __init__(self) -> None:
        self._pool: list[tuple[np.random.Generator, Any, _Seeds]] = []
        self._counter = [0, 0, 0, 0]
        self._position: dict[str, Any] = {"counter": self._counter}
        self._state = np.random.Philox(0).state | {"state": self._position, "buffer": [0] * 4}

    def at(self, places: Iterable[Place]) -> list[np.random.Generator]:
        """A generator for each place, good until the next call."""
        return list(map(self.one, places, itertools.count()))

    def one(self, place: Place, row: int = 0) -> np.random.Generator:
        if row == len(self._pool):
            seeds = _Seeds()
            bits = np.random.Philox(seeds)
            self._pool.append((np.random.Generator(bits), bits, seeds))
        generator, bits, seeds = self._pool[row]
        self._position["key"], self._counter[3] = seeds.place = place
        seeds.spawned = 0
        bits.state = self._state
        return generator

    def used(self) -> int:
        """How far the first generator has been drawn from since it was last moved."""
        return sum(s.spawned + int(b.state["state"]["counter"][0]) for _, b, s in self._pool[:1])


class Consecutive(Sequence[np.random.Generator]):
    """The generators of consecutive replicates of a stream, which are moved there on first use.

    Until then, code that computes the streams itself may draw, and count that in `words_used`.
    A slice has fewer `replicates`, and shares all else with the whole `batch`.
    """

    def __init__(self, pool: Generators, stream: Stream, batch: range) -> None:
        self._pool, self.stream, self.batch, self.replicates = pool, stream, batch, batch
        self._words = np.zeros(len(batch), dtype=np.int64)
        self._moved: list[np.random.Generator] = []

    @property
    def untouched(self) -> bool:
        return not self._moved

    @property
    def words_used(self) -> Integers:
        return self._words[self.replicates.start - self.batch.start :][: len(self)]

    def __len__(self) -> int:
        return len(self.replicates)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self._generators()[self.replicates[index] - self.batch.start]
        if index.step is not None:
            return list(self)[index]
        part = copy.copy(self)
        part.replicates = self.replicates[index]
        return part

    def __iter__(self) -> Iterator[np.random.Generator]:
        first = self.replicates.start - self.batch.start
        return iter(self._generators()[first : first + len(self)])

    def _generators(self) -> list[np.random.Generator]:
        if self.untouched:
            self._moved += self._pool.at(zip(itertools.repeat(self.stream), self.batch))
            for row in np.flatnonzero(self._words).tolist():
                self._moved[row].bit_generator.random_raw(int(self._words[row]), output=False)
        return self._moved


class _Seeds(ISpawnableSeedSequence):
    """Makes the children of `rng.spawn` belong to the replicate too, not to the reused object."""

    place: Place = ((0, 0), 0)
    spawned = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return self._sequence().generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        children = self._sequence().spawn(n_children)
        self.spawned += n_children
        return children

    def __getattr__(self, name: str) -> Any:
        """`entropy`, `spawn_key` and the rest of what a `SeedSequence` has."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._sequence(), name)

    def _sequence(self) -> np.random.SeedSequence:
        key, replicate = self.place
        return np.random.SeedSequence([*key, replicate], n_children_spawned=self.spawned)

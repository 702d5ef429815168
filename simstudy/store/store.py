"""The part files of a results folder, or of a run kept in memory, indexed by key."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from simstudy.core.errors import StoreError
from simstudy.store import parts
from simstudy.store.parts import Footer, Segment
from simstudy.store.writing import write_atomically

REPLICATES = "replicates"


class Store:
    """Parts are only ever added. A part's name is `<method's fingerprint>/<digest>.parquet`."""

    def __init__(self, folder: Path | None, memory: dict[str, bytes] | None = None) -> None:
        """Without a folder, parts are kept in `memory`."""
        self.folder = folder
        self.footers: dict[str, Footer] = {}
        self.memory = {} if memory is None else memory
        self._by_key: dict[str, list[tuple[str, Segment]]] = defaultdict(list)
        self._added: set[str] = set()

    def path(self, name: str) -> Path:
        assert self.folder is not None
        return self.folder / REPLICATES / name

    def names(self, fingerprints: Collection[str]) -> list[str]:
        """The parts of methods with these fingerprints."""
        if self.folder is None:
            names = (name for name in self.memory if name.endswith(".parquet"))
            return sorted(name for name in names if name.partition("/")[0] in fingerprints)
        paths = [p for each in set(fingerprints) for p in self.path(each).glob("[!.]*.parquet")]
        return sorted(f"{path.parent.name}/{path.name}" for path in paths)

    def footer(self, name: str) -> Footer:
        return parts.read_footer(self.read(name))

    def mark_damaged(self, name: str) -> None:
        self.path(name).replace(self.path(name).with_suffix(".damaged"))

    def include(self, name: str, footer: Footer) -> None:
        if name not in self.footers:
            self.footers[name] = footer
            for segment in footer.segments:
                self._by_key[segment.key].append((name, segment))

    def exclude(self, names: Collection[str]) -> None:
        """Take parts out of the index."""
        unwanted = set(names)
        for name in unwanted:
            self.footers.pop(name, None)
        for located in self._by_key.values():
            located[:] = [each for each in located if each[0] not in unwanted]

    def add(self, fingerprint: str, data: bytes) -> str:
        """Store a part, and give its name."""
        name = f"{fingerprint}/{parts.name_of(data)}"
        self.write_record(name, data)
        self.include(name, parts.read_footer(data))
        self._added.add(name)
        return name

    def is_new(self, name: str) -> bool:
        """Whether this run computed the part."""
        return name in self._added

    def parts_with(self, key: str) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._by_key.get(key, ())))

    def write_record(self, name: str, data: bytes) -> None:
        if self.folder is None:
            self.memory.pop(name, None)  # so that it is the last to be forgotten
            self.memory[name] = data
        else:
            write_atomically(self.path(name), data)

    def read_record(self, name: str) -> bytes:
        """Any file among the parts; empty if there is none."""
        if self.folder is None:
            return self.memory.get(name, b"")
        return self.path(name).read_bytes() if self.path(name).is_file() else b""

    def read(self, name: str) -> bytes:
        if self.folder is None:
            return self.memory[name]
        data = self.read_record(name)
        if not name.endswith(parts.name_of(data)):
            raise StoreError(
                f"{self.path(name)} is lost or damaged. Run the study again to recompute it."
            )
        return data

    def missing(self, key: str, start: int, stop: int) -> list[tuple[int, int]]:
        """The ranges of these replicates that are absent, or were accidents in an earlier run."""
        found = [
            s for name, s in self._by_key.get(key, ()) if not s.accident or name in self._added
        ]
        return _uncovered(start, stop, sorted((s.start, s.stop) for s in found))

    def locate(self, key: str, count: int) -> list[tuple[str, Segment]]:
        """Where the first `count` replicates are, in order. A result outranks an accident."""
        found = self._by_key.get(key, [])
        if len(found) == 1 and (found[0][1].start, found[0][1].stop) == (0, count):
            return found[:]  # as for most cells of a large grid
        sound = list(_without_overlap([f for f in found if not f[1].accident], 0, count))
        if accidents := [f for f in found if f[1].accident]:
            accidents = [f for f in accidents if f[0] in self._added] or accidents
            for start, stop in _uncovered(0, count, [(s.start, s.stop) for _, s in sound]):
                sound += _without_overlap(accidents, start, stop)
            sound.sort(key=lambda located: located[1].start)
        return sound


def _uncovered(start: int, stop: int, ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    gaps = []
    for first, last in [*ranges, (stop, stop)]:
        if start < min(first, stop):
            gaps.append((start, min(first, stop)))
        start = max(start, last)
    return gaps


def _without_overlap(
    found: list[tuple[str, Segment]], start: int, stop: int
) -> Iterator[tuple[str, Segment]]:
    for name, segment in sorted(found, key=lambda located: (located[1].start, located[0])):
        first, last = max(start, segment.start), min(stop, segment.stop)
        if first < last:
            offset = segment.offset + first - segment.start
            yield name, Segment(segment.key, first, last, offset, segment.accident)
            start = last

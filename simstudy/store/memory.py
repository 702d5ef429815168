"""What runs without a folder leave for later ones, so that a notebook also redoes nothing."""

from collections.abc import Collection

from simstudy.store.manifest import Manifest

_MOST_BYTES = 256_000_000

_parts: dict[str, bytes] = {}
_manifests: dict[str, Manifest] = {}


def parts() -> dict[str, bytes]:
    """A copy for one run, so that its results outlive what is forgotten here."""
    return dict(_parts)


def keep(parts: dict[str, bytes], fingerprints: Collection[str]) -> None:
    """Keep just these parts of these methods. If there are too many, the longest unused go."""
    for name in [name for name in _parts if name.partition("/")[0] in fingerprints]:
        del _parts[name]
    _parts.update({n: data for n, data in parts.items() if n.partition("/")[0] in fingerprints})
    excess = sum(map(len, _parts.values())) - _MOST_BYTES
    while excess > 0:
        excess -= len(_parts.pop(next(iter(_parts))))


def remember(manifest: Manifest) -> None:
    _manifests[manifest.name] = manifest


def last_manifest(name: str) -> Manifest | None:
    return _manifests.get(name)

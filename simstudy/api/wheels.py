"""Wheels of installed packages that no index has, made without a build tool or a network."""

import base64
import csv
import hashlib
import io
import re
import zipfile
from importlib import metadata
from pathlib import Path

import simstudy
from simstudy import shipped

_OF_THIS_INSTALLATION = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")


def is_private(package: metadata.Distribution) -> bool:
    """Whether it was installed from a folder, a file or a repository, and not from an index."""
    by_conda = (package.read_text("INSTALLER") or "").strip() == "conda"
    return package.name == "simstudy" or (
        bool(package.read_text("direct_url.json")) and not by_conda
    )


def write_wheel(package: metadata.Distribution, folder: Path) -> Path:
    name = f"{re.sub(r'[-_.]+', '_', package.name).lower()}-{package.version}"
    about, files = f"{name}.dist-info", {}
    for file in package.files or ():
        top, *rest = file.parts
        if top.endswith(".dist-info"):
            if file.name not in _OF_THIS_INSTALLATION:
                files["/".join([about, *rest])] = Path(str(file.locate()))
        elif top != ".." and package.name != "simstudy":  # an installer makes the scripts anew
            files[file.as_posix()] = Path(str(file.locate()))
    if package.name == "simstudy":  # as it runs, since a checkout records none of its files
        files |= _under("simstudy", Path(simstudy.__file__).parent)
        files |= _under("simstudy/studies", shipped.STUDIES)
    tags = re.findall(r"^Tag: (\S+)", package.read_text("WHEEL") or "", re.MULTILINE)
    tag = "-".join(
        ".".join(sorted({*own})) for own in zip(*(t.split("-") for t in tags), strict=True)
    )
    folder.mkdir(parents=True, exist_ok=True)
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel := folder / f"{name}-{tag}.whl", "w") as archive:
        for place in sorted(place for place in files if "__pycache__" not in place):
            data = files[place].read_bytes()
            archive.writestr(zipfile.ZipInfo(place), data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            rows.writerow([place, f"sha256={digest}", len(data)])
        rows.writerow([f"{about}/RECORD", "", ""])
        archive.writestr(zipfile.ZipInfo(f"{about}/RECORD"), record.getvalue())
    return wheel


def _under(name: str, folder: Path) -> dict[str, Path]:
    """What a study may have left in a checkout's folder of studies is not simstudy's."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    wanted = (place for place in files if not place.startswith(("results/", ".")))
    return {f"{name}/{place}": files[place] for place in wanted if files[place].is_file()}

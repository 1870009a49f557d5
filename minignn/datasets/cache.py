"""The folder of downloaded benchmark files, each pinned to a checksum."""

import os
from importlib.resources import files
from pathlib import Path

from minignn.errors import InputError

_GITHUB = "https://raw.githubusercontent.com"
SOURCES = {
    "planetoid": f"{_GITHUB}/kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data/",
    "geom-gcn": f"{_GITHUB}/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f/",
    "ppi": "https://data.dgl.ai/dataset/",
}
CHECKSUMS = dict(
    line.split() for line in (files("minignn.datasets") / "checksums.txt").read_text().splitlines()
)


def cache_folder() -> Path:
    """$MINIGNN_DATA, or else the user's cache folder."""
    import pooch

    return Path(os.environ.get("MINIGNN_DATA") or pooch.os_cache("minignn")).expanduser()


def fetch(name: str) -> Path:
    """The verified file `source/path` in the cache, downloaded first if it is not there."""
    import pooch

    path = cache_folder() / name
    source, _, rest = name.partition("/")
    url = SOURCES[source] + rest
    if not path.exists():
        try:
            pooch.retrieve(url, CHECKSUMS[name], fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            cause = "wrong checksum" if isinstance(error, ValueError) else type(error).__name__
            raise InputError(
                f"could not download {url} ({cause}); fetch it by hand and put it in {path.parent}"
            ) from error
    elif pooch.file_hash(str(path)) != CHECKSUMS[name]:
        raise InputError(
            f"{path} is damaged (wrong checksum); delete it to download it again, "
            f"or replace it with {url}"
        )
    return path

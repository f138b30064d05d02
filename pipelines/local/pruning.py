"""What `nhg cache prune` removes from NHG's cache folder, and its account of that."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from data_prep.corpora.news_articles import DOWNLOAD_PREFIX
from nhg_core.errors import InputError
from nhg_core.storage.paths import cache_folder
from nhg_core.storage.scratch import folders_named, has_lost_its_owner
from pipelines.local.cache import bytes_on_disk
from pipelines.local.runner import step_cache

_SECONDS_IN_A_DAY = 24 * 3600


def prune_cache(days: float, unfinished: bool, benchmarks: bool, dry_run: bool) -> str:
    """Remove what was last used over `days` ago, and return a line for each kind of thing.

    Only folders that NHG names are looked at, since the user's own may lie beside them.
    """
    root, cache = cache_folder(), step_cache()
    before = time.time() - days * _SECONDS_IN_A_DAY
    removed = "Would remove" if dry_run else "Removed"
    lines = []

    def prune(what: str, folders: Sequence[Path], flag: str = "", is_asked: bool = True) -> None:
        old = [folder for folder in folders if is_asked and _last_use(folder) <= before]
        if old:
            lines.append(f"{removed} {what}: {_amount(old)}")
            for folder in () if dry_run else old:
                _remove(folder)
        if kept := [folder for folder in folders if folder not in old]:
            reason = "they were used lately" if is_asked else f"{flag} removes them"
            lines.append(f"Kept {what}: {_amount(kept)}; {reason}")

    with cache.at_rest() as contents:
        if contents is None:
            lines.append("Kept all steps, since a run is using the cache: prune when it has ended")
        else:
            prune("the steps of finished runs", contents.finished)
            resumable = "the steps and checkpoints of unfinished runs"
            prune(resumable, contents.resumable, "--unfinished", unfinished)
            prune("the leftovers of killed runs", contents.leftovers)
    downloads = filter(has_lost_its_owner, folders_named(root, DOWNLOAD_PREFIX))
    prune("broken downloads", list(downloads))
    prune("the benchmarks' files", sorted(root.glob("bench/*/")), "--benchmarks", benchmarks)
    return "\n".join([f"Cache: {root}", *(lines or ["There is nothing to remove"])])


def _last_use(folder: Path) -> float:
    return folder.lstat().st_mtime


def _amount(folders: Sequence[Path]) -> str:
    size = sum(map(bytes_on_disk, folders))
    text = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
    return f"{len(folders):,} folder{'s' * (len(folders) > 1)}, {text}"


def _remove(folder: Path) -> None:
    try:
        if folder.is_symlink():
            os.unlink(folder)
        else:
            shutil.rmtree(folder)
    except OSError as error:
        raise InputError(f"cannot remove {folder}: {error.strerror}") from None

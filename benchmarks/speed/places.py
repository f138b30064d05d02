"""Where the benchmark finds the checkout and keeps what is slow to make."""

from pathlib import Path

from nhg_core.storage import paths

ROOT = Path(__file__).resolve().parents[2]


def cache_folder() -> Path:
    folder = paths.cache_folder() / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder

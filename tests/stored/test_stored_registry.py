"""A registry as each format version wrote it. Add to them; never rewrite one."""

import json
import shutil
from pathlib import Path

import pytest

from nhg_core.corpus.overlap import from_bytes
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.folder import load_model
from nhg_core.models.format import read_trained_on
from nhg_core.registry.store import Registry
from tests.toy import CPU

HERE = Path(__file__).parent


def test_a_registry_of_format_1_gives_its_live_model_and_its_evidence():
    registry = Registry(str(HERE / "registry-1"))
    history = registry.history()
    assert [history.status(number) for number in history.versions] == ["live", "turned down"]
    assert history.evidence(2).objections == ["it does not beat version 1"]
    registry.check_model(history.versions[1])
    model = load_model(registry.model_url(history.versions[history.live]), CPU)
    article = "Nearby Harn sold its old ferry on Friday, officials said."
    [[best]] = HeadlineGenerator(model, model.decode).from_articles([article])
    assert best.headline == "Harn sells ferry on Friday"


def test_a_registry_of_format_2_has_a_pruned_version():
    registry = Registry(str(HERE / "registry-2"))
    history = registry.history()
    assert (history.live, history.pruned, history.status(2)) == (1, {2}, "rolled back")
    assert history.events_of(2)[-2].reason == "it invents names"
    registry.check_model(history.versions[1])


def test_articles_have_the_hashes_that_format_1_stored():
    registry = Registry(str(HERE / "registry-1"))
    version = registry.history().versions[1]
    stored = from_bytes(registry.trained_on(version), "version 1")
    with open_corpus(str(HERE / "corpus-1")) as corpus:
        assert corpus.training_hashes().tolist() == stored.tolist()
    assert read_trained_on(registry.model_url(version)).tolist() == stored.tolist()


@pytest.mark.parametrize("create", [False, True])
def test_a_newer_registry_is_refused(tmp_path, create):
    folder = shutil.copytree(HERE / "registry-1", tmp_path / "registry")
    (folder / "manifest.json").write_text(json.dumps({"kind": "registry", "format_version": 3}))
    with pytest.raises(InputError, match=r"registry format 3.* upgrade NHG"):
        Registry(str(folder), create=create)

"""Stopping a training, and coming back with other code or libraries."""

import shutil
from importlib.metadata import version

import pytest

from nhg_core import provenance
from nhg_core.errors import InputError
from nhg_core.training.checkpoints import folder_under
from tests.nhg_core.training.runs import at_step, saved_steps, short


@pytest.fixture(params=["sacrebleu", "NHG's code"])
def upgrade(request, tmp_path_factory, monkeypatch):
    """Changes one part of the software, and gives its name."""

    def run():
        folder = tmp_path_factory.mktemp("upgrade")
        if request.param == "sacrebleu":
            (record := folder / "sacrebleu-99.dist-info").mkdir()
            (record / "METADATA").write_text("Name: sacrebleu\nVersion: 99\n")
            monkeypatch.syspath_prepend(folder)
        else:
            code = shutil.copytree(provenance._ROOT / "nhg_core", folder / "nhg_core")
            (code / "training" / "trainer.py").write_text("")
            monkeypatch.setattr(provenance, "_ROOT", folder)
        return request.param

    return run


def test_other_software_resumes_only_when_told_to_and_the_model_records_it(mle, upgrade, tmp_path):
    out, before = tmp_path / "model", version("sacrebleu")
    mle.stop(6, out)
    name = upgrade()
    with pytest.raises(InputError, match=f"{name} was .* and is now .*--resume-anyway"):
        mle.run(out)
    assert saved_steps(tmp_path / "model.checkpoints") == [4, 6]
    with at_step(6, lambda: pytest.fail("it started again")):
        mle.stop(9, out, resume_anyway=True)
        origin = mle.run(out)
    [earlier] = origin.earlier_software
    assert (earlier.until_step, earlier.software["sacrebleu"]) == (6, before)
    assert earlier.software[name] != origin.software[name]


def test_a_model_of_other_software_is_not_taken_for_this_runs(mle, upgrade, tmp_path):
    first = mle.run(tmp_path / "model")
    name = upgrade()
    with pytest.raises(InputError, match=f"{name} was .*--overwrite"):
        mle.run(tmp_path / "model")
    assert mle.run(tmp_path / "model", overwrite=True).recipe != first.recipe


def test_a_pipeline_starts_afresh_under_other_software(mle, upgrade):
    before = folder_under("saved", mle.corpus, short(), "mle", None)
    upgrade()
    assert folder_under("saved", mle.corpus, short(), "mle", None) != before


@pytest.mark.parametrize("change", ["tune.length_penalty=2", "tune.at_checkpoints=false"])
def test_tuning_that_judges_checkpoints_is_part_of_every_key(change, mle, tmp_path):
    along = "tune.at_checkpoints=true"
    mle.stop(6, tmp_path / "model", along)
    with pytest.raises(InputError, match=f"{change.partition('=')[0]} was"):
        mle.run(tmp_path / "model", along, change)
    configs = short(along), short(along, change)
    assert len({folder_under("saved", mle.corpus, config, "mle", None) for config in configs}) == 2

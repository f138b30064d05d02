"""The step that turns articles into a corpus, by a Beam job."""

from kfp.dsl import Dataset, Output

from components.base import component


@component
def prepare(
    data: str,
    duc: str,
    settings: str,
    fingerprint: str,
    code: str,
    corpus: Output[Dataset],
    validation: str = "",
    test: str = "",
    trusted: str = "",
    gate: bool = False,
    init: str = "",
    salt: str = "{}",
) -> None:
    """Prepare the corpus. An empty `data` means the default news corpus.

    Any other empty path means that there is no such input.
    `fingerprint`, `code` and `salt` are here for the cache, which never sees content.
    `init` is the model that training will start from, whose articles must not be scored.
    """
    from components.support.cache_salt import SALT
    from components.support.planning import check_unchanged
    from components.support.run_paths import RunPaths
    from components.support.step import step
    from data_prep.config import DataConfig
    from data_prep.corpora.news_articles import fetch_default_data
    from data_prep.prepare import prepare_corpus

    with step(salt=salt):
        config = DataConfig.from_parameter(settings)
        paths = RunPaths(data, duc, validation=validation, test=test, trusted=trusted)
        manifest = prepare_corpus(
            data or fetch_default_data(),
            corpus.path,
            config,
            duc=duc or None,
            holdout=True,
            given=paths.splits(),
            gate=gate,
            init=init or None,
        )
        check_unchanged(paths, config, fingerprint)
        # Every later step takes the corpus, so new code reruns them even if the rows are the same.
        corpus.metadata.update(fingerprint=manifest.fingerprint, code=code, **manifest.counts.kept)
        corpus.metadata[SALT] = salt

from pathlib import Path

import torch
from kfp import dsl

from components.decode import decode
from components.tabulate import gather, keep_model, tabulate
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.format import STUDY
from nhg_core.evaluation.headline_folder import HEADLINES, DecodeRequest, write_lines
from nhg_core.evaluation.study_spec import TableSpec
from nhg_core.generation.headline_generator import decode_set
from nhg_core.models.folder import load_model
from nhg_core.storage.folders import file_system


def test_the_headlines_of_two_rows_become_one_table_in_a_bucket(toy_model, toy_corpus, tmp_path):
    def made(kind, name):
        return kind(uri=str(tmp_path / name))

    model, corpus, earlier = dsl.Model(uri=toy_model), dsl.Dataset(uri=toy_corpus), None
    for key, changes in {"free": {}, "short": {"max_words": 1}}.items():
        request = DecodeRequest(sets=["test"], changes=changes, key=key).model_dump_json()
        decode.python_func(model, corpus, "{}", 0, part := made(dsl.Dataset, key), request)
        assert sorted(file.name for file in Path(part.path).iterdir()) == [
            "manifest.json",
            "test.txt",
        ]
        gather.python_func("", gathered := made(dsl.Dataset, f"with-{key}"), part, earlier=earlier)
        earlier = gathered
    rows = [{"name": key, "keys": [key]} for key in ("short", "free")]
    design = TableSpec(title="Two", preset="tiny", seeds=[1], sets=["test"], rows=rows)
    out = f"memory://{tmp_path.name}/study"
    shown = made(dsl.Markdown, "table"), made(dsl.HTML, "report")
    folder = made(dsl.Artifact, "study")
    tabulate.python_func(corpus, earlier, design.model_dump_json(), out, folder, *shown)

    fs, path = file_system(out)
    for artifact, name in zip(shown, ("table.md", "table.html"), strict=True):
        assert fs.cat_file(f"{path}/{name}") == Path(artifact.path).read_bytes()
    words = [
        len(fs.cat_file(f"{path}/headlines/{stem}.test.txt").split())
        for stem in ("01-short", "02-free")
    ]
    assert words == [40, 120]


def test_the_kept_model_is_the_best_on_validation_and_writes_what_its_row_did(
    toy_model, toy_corpus, tmp_path
):
    def made(kind, name):
        return kind(uri=str(tmp_path / name))

    model, corpus = dsl.Model(uri=toy_model), dsl.Dataset(uri=toy_corpus)
    decoded = made(dsl.Dataset, "decoded")
    for words in (1, 2):
        changes, key = {"max_words": words}, f"words{words}"
        request = DecodeRequest(sets=["validation", "test"], changes=changes, key=key)
        part = made(dsl.Dataset, f"decoded/{key}")
        decode.python_func(model, corpus, "{}", 0, part, request.model_dump_json())
    with open_corpus(toy_corpus) as opened:  # the worse row on validation is perfect on test
        right = [references[0] for references in opened.evaluation_set("test").references]
    worse = str(tmp_path / "decoded/words1")
    with HEADLINES.reading(worse) as old:
        manifest, lines = old.manifest, (old.path / "validation.txt").read_text().splitlines()
    with HEADLINES.publishing(worse) as folder:
        write_lines(folder / "validation.txt", lines)
        write_lines(folder / "test.txt", right)
        HEADLINES.write_manifest(folder, manifest)
    rows = [
        {"name": "A", "keys": ["words1", "words1"]},
        {"name": "B", "keys": ["words1", "words2"]},
    ]
    sets = ["validation", "test"]
    design = TableSpec(title="Two", preset="tiny", seeds=[4, 7], sets=sets, rows=rows, keep=True)
    shown = made(dsl.Markdown, "table"), made(dsl.HTML, "report")
    study = made(dsl.Artifact, "study")
    tabulate.python_func(corpus, decoded, design.model_dump_json(), "", study, *shown)
    out = tmp_path / "out"
    for number, (key, url) in enumerate([("words1", ""), ("words2", ""), ("other", str(out))]):
        earlier, study = study, made(dsl.Artifact, f"study{number}")
        keep_model.python_func("", earlier, f'[["{key}"]]', url, study, model)
        assert Path(study.path, "model").exists() == (number > 0)

    table = (out / "table.md").read_text(encoding="utf-8")
    assert "Kept in model/: B," in table
    assert "with its best seed, 7." in table
    assert "on Test: A" in table
    with STUDY.reading(str(out)), open_corpus(toy_corpus) as opened:
        kept = load_model(str(out / "model"), torch.device("cpu"))
        headlines = decode_set(kept, opened.evaluation_set("test"))
    assert headlines == (out / "headlines/02-b.seed7.test.txt").read_text().splitlines()
    assert load_model(toy_model, torch.device("cpu")).decode.max_words > 2

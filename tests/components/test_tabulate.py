from pathlib import Path

from kfp import dsl

from components.decode import decode
from components.tabulate import gather, tabulate
from nhg_core.evaluation.headline_folder import DecodeRequest
from nhg_core.evaluation.study_spec import TableSpec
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

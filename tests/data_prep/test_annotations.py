import csv

import pytest

from data_prep.config import DataConfig
from data_prep.inputs import check_inputs
from data_prep.job import annotating
from data_prep.prepare import prepare_corpus
from nhg_core.annotation.approximate_amr import is_approximate
from nhg_core.annotation.record import Annotations
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from tests.annotators import needs_parser, needs_tagger, plug_in, remove_tools
from tests.data_prep import servers
from tests.data_prep.samples import names, rows, run, sgml, story, write, write_duc_lines

DUC_INPUTS = ["ferries sank off the coast .", "a mill burnt down ."]


def prepare(source, output, duc=None, **settings):
    config = DataConfig(**settings)
    return prepare_corpus(str(source), str(output), config, duc=duc and str(duc))


@pytest.fixture
def lines(tmp_path):
    words = iter(name.lower() for name in names(9))
    for split, count in (("train", 5), ("valid", 3), ("test", 1)):
        sources = [f"{next(words)} opens a mill ." for _ in range(count)]
        write(tmp_path / "in" / f"{split}.article.txt", "\n".join(sources))
        write(tmp_path / "in" / f"{split}.title.txt", "mill opens\n" * count)
    return tmp_path / "in"


def add_graph_files(folder):
    for file in [*folder.rglob("*.article.txt"), *folder.rglob("input.txt")]:
        graphs = (
            f"# ::id x\n(x / {s.split()[0]}\n :mod -)\n\n" for s in file.read_text().splitlines()
        )
        write(
            file.with_name(file.name.replace("article", "amr").replace("input", "amr")),
            "".join(graphs),
        )
    return folder


def write_table(path, column, graphs):
    with path.open("w", newline="") as file:
        cells = (
            (n, *story(n), graph.format(n))
            for n, graph in zip(names(len(graphs)), graphs, strict=True)
        )
        csv.writer(file).writerows([("id", "title", "text", column), *cells])
    return path


@pytest.mark.slow
@needs_parser
def test_all_rows_get_tags_and_only_tested_ones_get_trees(lines, tmp_path):
    duc = write_duc_lines(tmp_path / "duc", DUC_INPUTS)
    manifest = prepare(lines, tmp_path / "out", duc, annotate="parse,tags")
    assert manifest.annotations == ["pos", "ner", "parse"]
    with open_corpus(str(tmp_path / "out")) as corpus:
        train, validation = corpus.training_data()
        assert all(len(r["pos"].split()) == len(r["ner"].split()) == 5 for r in train)
        assert set(train["parse"]) == {""}
        for items in (validation.sample(2), *(item.load() for item in corpus.reported_sets())):
            for source, actual in zip(items.sources, items.annotations, strict=True):
                assert f" {source.split()[0]})" in actual.parse
                assert len(actual.pos.split()) == len(source.split())


def test_chunks_keep_each_graph_with_its_row(lines, tmp_path, monkeypatch):
    plug_in(monkeypatch, tmp_path)
    monkeypatch.setattr(annotating, "CHUNK_ROWS", 2)
    prepare(lines, tmp_path / "out", annotate="amr")
    actual = [
        (row["source"].split()[0], row["amr"].split('"')[1]) for row in rows(tmp_path / "out")
    ]
    assert actual == [(name.lower(), name.lower()) for name in names(5)]


@pytest.mark.slow
def test_graphs_beside_line_files_need_no_tool_and_count_only_when_used(
    lines, tmp_path, monkeypatch
):
    remove_tools(monkeypatch)
    plain = prepare(lines, tmp_path / "plain")
    duc = add_graph_files(write_duc_lines(tmp_path / "duc", DUC_INPUTS))
    assert (
        prepare(add_graph_files(lines), tmp_path / "unused", duc).fingerprint == plain.fingerprint
    )
    manifest = prepare(lines, tmp_path / "out", duc, annotate="amr")
    assert manifest.fingerprint != plain.fingerprint
    assert manifest.splits == plain.splits
    with open_corpus(str(tmp_path / "out")) as corpus:
        assert corpus.evaluation_set("duc2003").annotations[1].amr == "(x / a :mod -)"
        last = corpus.evaluation_set("validation").select(slice(2, 3))
        assert last.annotations == [Annotations(amr=f"(x / {names(8)[7].lower()} :mod -)")]
    with open_corpus(str(tmp_path / "unused")) as corpus:
        assert [items.load().annotations for items in corpus.reported_sets()] == [None] * 3
    write(lines / "test.amr.txt", "(o / other)")
    assert prepare(lines, tmp_path / "new", annotate="amr").fingerprint != manifest.fingerprint


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ("", r"test.amr.txt has no graph left for line 1 of .*test.article.txt"),
        ("(a / b)\n(c / d)", r"test.amr.txt, line 2: there are more graphs than lines"),
        ("\n(a / b", r"test.amr.txt, line 2: '\(a / b' is not an AMR graph"),
    ],
)
def test_a_bad_file_of_graphs_leaves_nothing(lines, tmp_path, graphs, message):
    write(add_graph_files(lines) / "test.amr.txt", graphs)
    with pytest.raises(InputError, match=message):
        prepare(lines, tmp_path / "out", annotate="amr")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("column", "settings"), [("AMR", {"annotate": "amr"}), ("graph", {"amr_column": "graph"})]
)
def test_a_table_brings_graphs_in_a_column(tmp_path, monkeypatch, column, settings):
    remove_tools(monkeypatch)
    table = write_table(tmp_path / "in.csv", column, ["(x / {}\n  :mod -)"] * 6)
    prepare(table, tmp_path / "out", **settings)
    actual = rows(tmp_path / "out")
    assert actual
    assert all(row["amr"] == f"(x / {row['id']} :mod -)" for row in actual)


@pytest.mark.parametrize(
    ("last", "settings", "message"),
    [
        ("", {"annotate": "amr"}, "Babababade has no amr: .*NHG_AMR_PARSER"),
        ("(x", {"annotate": "amr"}, "in.csv, line 3: .* not an AMR graph"),
        ("", {"amr_column": "graph"}, "has no column 'graph'.*--amr-column"),
    ],
)
def test_a_fault_in_a_table_of_graphs_is_placed(tmp_path, monkeypatch, last, settings, message):
    remove_tools(monkeypatch)
    with pytest.raises(InputError, match=message):
        prepare(
            write_table(tmp_path / "in.csv", "amr", ["(x / y)", last]), tmp_path / "out", **settings
        )


@needs_tagger
def test_without_graphs_or_a_parser_a_corpus_gets_approximate_ones_and_keeps_to_them(
    lines, tmp_path, monkeypatch
):
    monkeypatch.delenv("NHG_AMR_PARSER", raising=False)
    prepare(lines, tmp_path / "first", annotate="amr")
    plug_in(monkeypatch, tmp_path)
    duc = write_duc_lines(tmp_path / "duc", DUC_INPUTS)
    prepare(tmp_path / "first", tmp_path / "out", duc, annotate="amr")
    assert {is_approximate(row["amr"]) for row in rows(tmp_path / "out")} == {True}
    with open_corpus(str(tmp_path / "out")) as corpus:
        assert is_approximate(corpus.evaluation_set("duc2004").annotations[0].amr)
    with pytest.raises(InputError, match="cannot mix"):
        prepare(tmp_path / "first", tmp_path / "mixed", add_graph_files(duc), annotate="amr")


def test_approximate_graphs_do_not_fill_the_gaps_among_real_ones(lines, monkeypatch):
    monkeypatch.delenv("NHG_AMR_PARSER", raising=False)
    (add_graph_files(lines) / "test.amr.txt").unlink()
    with pytest.raises(InputError, match="NHG_AMR_PARSER"):
        check_inputs(str(lines), DataConfig(annotate="amr"))


def test_a_late_graph_of_the_other_kind_is_placed(tmp_path, monkeypatch):
    monkeypatch.setattr(annotating, "_RECORDS_SURVEYED", 1)
    table = write_table(tmp_path / "in.csv", "amr", ["(x / y)", "(approximate / y)"])
    with pytest.raises(InputError, match=r"graph of Babababade .* cannot mix"):
        prepare(table, tmp_path / "out", annotate="amr")


def test_missing_tools_are_found_before_the_job(lines, tmp_path, monkeypatch):
    remove_tools(monkeypatch)
    monkeypatch.setattr("data_prep.prepare.run_job", pytest.fail)
    with pytest.raises(InputError, match="make annotators"):
        check_inputs(str(lines), DataConfig(annotate="tags"))
    duc = write_duc_lines(tmp_path / "duc", DUC_INPUTS)
    with pytest.raises(InputError, match="for the DUC documents, AMR graphs are missing"):
        prepare(add_graph_files(lines), tmp_path / "out", duc, annotate="amr")


@pytest.mark.parametrize("recipe", ["default", "rush"])
def test_annotated_gigaword_needs_no_tool(tmp_path, monkeypatch, recipe):
    remove_tools(monkeypatch)
    tree = "( (S (NP (NNP AT&amp;T)) (VP (VBD left) (NP (NNP Lyon))) (. .) ('' '')))"
    entities = {"AT&amp;amp;T": "ORGANIZATION", "left": "O", "Lyon": "LOCATION", ".": "O"}
    tokens = "".join(
        f'<token id="1">\n <word>{word}</word>\n <lemma>x</lemma>\n <POS>X</POS>\n'
        f" <NER>{name}</NER>\n</token>\n"
        for word, name in entities.items()
    )
    document = sgml("( (NP (NN exit)))", [f"{tree}\n( (NP (NN More)))"], id="AFP_ENG_20060601.0001")
    document = document.replace("</DOC>", f"<sentences><tokens>{tokens}</tokens></sentences></DOC>")
    prepare(
        write(tmp_path / "wire", document), tmp_path / "out", annotate="tags,parse", recipe=recipe
    )
    [row] = rows(tmp_path / "out", "test")
    name, length, end = ("AT&amp;T", 4, "") if recipe == "rush" else ("AT&T", 5, " ('' '')")
    assert row["pos"].split() == ["NNP", "VBD", "NNP", ".", "''"][:length]
    assert row["ner"].split() == ["ORG", "O", "GPE", "O", "O"][:length]
    assert (
        row["parse"] == f"(ROOT (S (NP (NNP {name})) (VP (VBD left) (NP (NNP Lyon))) (. .){end}))"
    )


@pytest.mark.slow
def test_carrying_over_adds_annotations_and_then_keeps_them_without_tools(
    lines, tmp_path, monkeypatch
):
    duc = write_duc_lines(tmp_path / "duc", DUC_INPUTS)
    prepare(lines, tmp_path / "plain", duc)
    plug_in(monkeypatch, tmp_path)
    added = prepare(tmp_path / "plain", tmp_path / "added", annotate="amr")
    assert added.settings["annotate"] == ["amr"]
    remove_tools(monkeypatch)
    for name, options in {"copied": {}, "rewritten": {"duc": duc, "annotate": "amr"}}.items():
        assert (
            prepare(tmp_path / "added", tmp_path / name, **options).fingerprint == added.fingerprint
        )
        assert rows(tmp_path / name)[0]["amr"].startswith('(a / "bababababa"')
        with open_corpus(str(tmp_path / name)) as corpus:
            assert corpus.evaluation_set("duc2004").annotations[0].amr.startswith('(a / "ferries"')


@pytest.mark.slow
@needs_parser
def test_two_worker_processes_annotate_as_one_does(lines, tmp_path):
    result = run(
        "pairs", lines, tmp_path / "two", "--annotate=tags,parse", "--direct_num_workers=2"
    )
    assert result.returncode == 0, result.stderr
    assert prepare(lines, tmp_path / "one", annotate="tags,parse").fingerprint in result.stdout


@pytest.mark.slow
def test_dask_annotates_as_the_local_runner_does(lines, tmp_path):
    local = prepare(add_graph_files(lines), tmp_path / "here", annotate="amr")
    with servers.dask_cluster(tmp_path) as address:
        flags = ("--runner=DaskRunner", f"--dask_client_address={address}")
        assert prepare(lines, tmp_path / "there", annotate="amr", beam_options=flags) == local

"""The command and the API refuse the same text."""

import json
from pathlib import Path

import pytest

from nhg_core import api
from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli.score import score

CASES = Path(__file__).parents[2] / "cases" / "text"
ENGLISH = "Harn sells its ferry in 2020"
MANGLED = {
    "Russian": "Город продал паром в 2020 году",
    "Russian with brands": "Apple выпустила iPhone",
    "Greek": "Η πόλη πούλησε το πλοίο το 2020",
    "Arabic": "المدينة تبيع العبارة في 2020",
    "Hindi": "शहर ने 2020 में नौका बेची",
    "Chinese": "新桥2020年通车",
    "Chinese with a brand": "Microsoft发布会",
    "Korean": "도시가 2020년에 배를 팔았다",
    "Vietnamese": "Bà bán cá ở chợ",
    "German": "Der Stadtrat eröffnet am Montag die neue Brücke",
    "French": "Le maire inaugure une école",
}


@pytest.fixture(params=["command", "API"])
def scored(request, tmp_path, capsys):
    """Scores a list of headlines against lists of references, each as one file holds them."""

    def by_command(*columns, protocol="gigaword"):
        files = [tmp_path / str(number) for number in range(len(columns))]
        for file, lines in zip(files, columns, strict=True):
            file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        score(str(files[0]), list(map(str, files[1:])), protocol, as_json=True)
        return json.loads(capsys.readouterr().out)

    def by_api(headlines, *references, protocol="gigaword"):
        return api.score(headlines, zip(*references, strict=True), protocol=protocol)

    return by_command if request.param == "command" else by_api


@pytest.mark.parametrize("protocol", ["gigaword", "duc"])
@pytest.mark.parametrize("text", MANGLED.values(), ids=MANGLED)
def test_text_that_an_english_protocol_cannot_read_is_refused_wherever_it_stands(
    scored, text, protocol
):
    for position in range(3):
        columns = [[text if index == position else ENGLISH] for index in range(3)]
        with pytest.raises(InputError, match=r"sees only a to z and digits.*protocol unicode"):
            scored(*columns, protocol=protocol)
    assert scored([text], [text], protocol="unicode")["rouge1"] == 100


def case(name):
    return [
        (CASES / f"{name}.{side}.txt").read_text("utf-8").splitlines() for side in ("hyp", "ref")
    ]


@pytest.mark.parametrize(("name", "rouge1"), [("rouge_de", 0), ("rouge_vi", 20)])
def test_accented_words_match_only_whole(scored, name, rouge1):
    for protocol in ("gigaword", "duc", "lcsts"):
        with pytest.raises(InputError, match="use the protocol unicode"):
            scored(*case(name), protocol=protocol)
    assert scored(*case(name), protocol="unicode")["rouge1"] == pytest.approx(rouge1)


def test_a_language_with_few_accents_is_refused_too(scored):
    lines = [*["Der Rat will mehr Geld"] * 9, MANGLED["German"]]
    with pytest.raises(InputError, match=r"looks like de.*cut up eröffnet"):
        scored(lines, lines)


@pytest.mark.parametrize("protocol", ["gigaword", "duc", "lcsts", "unicode"])
def test_sentence_tags_are_refused_by_name(scored, protocol):
    with pytest.raises(InputError, match="has the tags <t> and </t>"):
        scored(*case("tagged"), protocol=protocol)


def test_a_share_of_foreign_lines_is_refused_and_a_stray_one_is_named(scored, caplog, monkeypatch):
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    mixed = [*[ENGLISH] * 9, MANGLED["Russian"]] * 200
    with pytest.raises(InputError, match=r"(line 10|\[9\]) is in another script \(200 of 2,000"):
        scored(mixed, mixed)
    stray = [*[ENGLISH] * 99, "Город продал паром"]
    assert scored(stray, stray)["rouge1"] == pytest.approx(99)
    assert "is in another script (1 of 100 items)" in caplog.text


@pytest.mark.parametrize(
    ("headline", "reference", "recall"),
    [
        ("Beyoncé sings in São Paulo", "Beyoncé leaves São Paulo", 80),  # beyonc, s, o, paulo
        ("josé muñoz", "josé muñoz wins", 75),
        ("Union hails Союз launch – “at last”", "Союз launch delayed", 50),
    ],
)
def test_english_with_a_few_foreign_names_is_scored_as_the_script_reads_it(
    scored, headline, reference, recall
):
    assert scored([headline], [reference], protocol="duc")["rouge1"] == pytest.approx(recall)


def test_an_empty_reference_is_refused_and_an_empty_headline_scores_nothing(scored):
    with pytest.raises(InputError, match=r"(line 1|\[0\]): the reference is empty"):
        scored([ENGLISH] * 2, [ENGLISH] * 2, [" ", ENGLISH])
    assert scored(["", ENGLISH], [ENGLISH] * 2)["rouge1"] == 50


@pytest.mark.parametrize(
    "line", ["são paulo mayor resigns", "François Hollande visits Côte d'Ivoire"]
)
def test_an_accented_name_among_english_headlines_is_scored(scored, line):
    lines = [*(f"{town} council sells old ferry" for town in ("harn", "venn") * 10), line]
    assert scored(lines, lines)["rouge1"] == 100


def test_the_lines_without_accents_tell_the_language_too(scored):
    lines = ["Rat will mehr Geld", "Stadt baut neue Schule", "Streik in Köln", "Der Hafen ist zu"]
    with pytest.raises(InputError, match=r"looks like de.*cut up Köln"):
        scored(lines, lines)


def test_a_german_part_of_an_english_file_is_refused(scored):
    lines = [*[ENGLISH] * 30, *(f"{MANGLED['German']} {number}" for number in range(6))]
    with pytest.raises(InputError, match="looks like de"):
        scored(lines, lines)

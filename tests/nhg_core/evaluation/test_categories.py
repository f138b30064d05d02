import pytest

from nhg_core.checks.content_words import ContentWords
from nhg_core.evaluation.categories import estimate_category
from nhg_core.text.language import CHINESE, ENGLISH

FERRY = "Three ferries and 12 barges sank off Arlow in the United States , the mayor said ."
MASKED = "three ferries and ## barges sank off <unk> on monday ."
BRIDGE = "青川市政府宣布，新建的两座大桥将于5月通车。工程师林小舟表示，桥面可抗大风。"


def category(article, *references, language=ENGLISH):
    return estimate_category(
        ContentWords(article, language), [ContentWords(text, language) for text in references]
    )


@pytest.mark.parametrize(
    ("article", "reference", "expected"),
    [
        (FERRY, "ferry sinks off arlow", "subset"),
        (FERRY, "3 ferries sink off U.S.", "subset"),
        (FERRY, "## barges sink", "subset"),
        ("arlow won the cup", "arlow wins cup", "subset"),
        (FERRY, "ferries sank , mayor says", "subset"),  # the earliest that fits
        (FERRY, "ferries lost , mayor says", "quotation"),
        (FERRY, "mayor : ferries lost", "quotation"),
        (FERRY, "ferries `` simply vanished '' off arlow", "quotation"),
        (FERRY, "arlow 's ferries and mayor 's barges lost", "paraphrase"),
        (MASKED, "shipping : ferries sink", "paraphrase"),  # nobody speaks
        (FERRY, "15 vessels sink off arlow", "numeric"),
        (MASKED, "### vessels sink monday", "numeric"),
        (MASKED, "# ferries sink off <unk>", "subset"),
        ("ferries sank off arlow", "## ferries sink", "paraphrase"),  # nothing to work it out from
        (FERRY, "a grim day for 40 sailors", "weak_clue"),
        (MASKED, "<unk>", "weak_clue"),
        ("", "", "weak_clue"),
    ],
)
def test_english_categories(article, reference, expected):
    assert category(article, reference) == expected


@pytest.mark.parametrize("space", ["", " "])
@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("青川2座大桥五月通车", "subset"),
        ("#青川大桥#５月通车", "subset"),
        ("林小舟：大桥不怕大风", "quotation"),
        ("青川市政府：大桥很快通车", "quotation"),
        ("两座大桥：青川5月迎通车", "paraphrase"),
        ("青川大桥60天后通车", "numeric"),
        ("过江再也不用等船了", "weak_clue"),
    ],
)
def test_chinese_categories_do_not_depend_on_the_split(reference, expected, space):
    assert category(space.join(BRIDGE), space.join(reference), language=CHINESE) == expected


def test_of_several_references_the_commonest_category_wins_and_then_the_earliest():
    subset, weak = "Ferries sank.", "A grim day."
    assert category(FERRY, subset, weak, weak, weak) == "weak_clue"
    assert category(FERRY, weak, weak, subset, subset) == "subset"

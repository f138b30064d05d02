import time

import pytest

from nhg_core.text.cleaning import clean_body, plain_text
from nhg_core.text.datelines import strip_dateline
from nhg_core.text.headlines import clean_headline
from nhg_core.text.sentences import opening

STORY = "The harbour reopened on Friday."


@pytest.mark.parametrize(
    "dateline",
    [
        "OSLO (AP) -- ",
        "OSLO, Norway (AP) _ ",
        "Oslo, May 3\n(NTB) - ",
        "OSLO/BERGEN, May 3 (Reuters) - ",
        "(CNN)",
        "SÃO PAULO — ",
        "PEORIA, Ill. - ",
        "Oslo, Norway---",
        "ST. OLAF, May 3. /NTB/. ",
        "OSLO, May 3, 2021 /PRNewswire/ -- ",
        "ŁÓDŹ, Poland (AP) — ",
        "SAN JOSE, Calif.--(BUSINESS WIRE)--",
        "PARIS, 3 mars (Reuters) - ",
        "London — ",
        "New Delhi: ",
        "May 3, 2019: ",
        "新华社北京5月3日电（记者张三）",
        "【本市新闻】",
        "本报讯（记者 张三）",
    ],
)
def test_datelines_go(dateline):
    assert strip_dateline(dateline + STORY) == STORY


@pytest.mark.parametrize(
    "text",
    [
        "Acme (ACM) - the largest miller - shut a plant.",
        "Ann Lee, Mayor - Oslo's first - resigned.",
        "NATO-led troops left.",
        "May 3 - the day of the vote - was wet.",
        "Vitamin-a levels fell, says example.org/page?id=3 of the first-of-its kind study.",
        "Ann Lee, Sunday Times editor\nand author, died on Monday.",
        "By Friday Mr. Lee had left.",
        "北京市将于3月3日电力改造。",
        "March 3-5 was the wettest spell on record.",
        "By Monday\nthe river had fallen.",
        "A state-of-the-art, for-profit, U.S.-led mill has a to-do list and a has-been owner.",
        'Did he say "stop"? Nobody knows.',
        "Rates stayed <5% but >2%, and a <b and c> d.",
        "R&D&notes went to AT&T and <ann@example.org>.",
        "-5 was the low in Zürich and São Tomé.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert clean_body(text) == " ".join(text.split())


@pytest.mark.parametrize(
    "published",
    [
        f"Friday, May 3, 2019\xa0\n\n\n{STORY}",
        f"By Ann Lee and Jo van Dam\r\nUpdated: 3 May 2019, 10:30 GMT\r\nOSLO (AP) - {STORY}",
        f"The quay at dawn. Image: Ann Lee.\n\n{STORY}",
        f"{STORY}\n Reuter\n\x03",
        f"{STORY} (Reporting by Ann Lee; Editing by Jo Dam)",
        f"<script>if (a<b) x()</script><h1>Open</h1><!-- ad --><P class=x>{STORY}</P>",
        "<figure><img src=a><figcaption>Quay</figcaption></figure>"
        'The <a href="x">harbour</a>&nbsp;re<b>opened</b> on Friday.',
        f"&lt;p&gt;{STORY}&lt;/p&gt;",
        f"Share this with \x1b[32m{STORY}\x1b[0m",
        "The harbour ( http://example.org/a ) reopened on Friday.",
        f"- {STORY}",
        f"By Łukasz Żak (lz@example.org)\nAssociated Press Writer\n{STORY}",
        f"Ann Lee, Staff Reporter\n{STORY}",
        f"By Ann B. Lee. {STORY}",
        f"By Zoe\u0308 Ek\nSA\u0303O PAULO - {STORY}",
        f"By Ann Lee | May 3, 2019 | {STORY}",
        f"Posted on May 3, 2019 by Ann Lee\n{STORY}",
        f"Published: 3 May 2019 10:15 GMT | Updated: 4 May 2019\n{STORY}",
        f"Updated 10:15 AM ET, Fri May 3, 2019\n{STORY}",
        f"2019-05-03T10:15:00Z\n{STORY}",
        f"Friday, May 3, 2019 {STORY}",
        f"<div>Local news</div><h2>Ferries back</h2><p>By Ann Lee</p>5 min read<p>{STORY}</p>",
        f"By Ann Lee\\n\\n{STORY}",
        f"<img src='a.jpg' alt='a > b'>{STORY}",
        "The **harbour** [reopened](https://example.org/a) on Friday.",
    ],
)
def test_only_the_story_is_left(published):
    assert clean_body(published) == STORY


def test_paragraphs_stay_apart():
    assert (
        clean_body("<p>It\nopened.</p><p>A note<br><br>Good</p>") == "It opened.\n\nA note\n\nGood"
    )


def test_tickers_go_and_names_in_angle_brackets_stay():
    text = "Acme Corp <ACM.L>, a miller, bought <Oslo Flour AS> from Bolt <B>."
    assert clean_body(text) == "Acme Corp, a miller, bought Oslo Flour AS from Bolt."


def test_mojibake_is_undone():
    text = "The café’s owner – Zoë – left."
    assert clean_body(text.encode().decode("cp1252")) == text


def test_mistyped_apostrophes_and_joined_paragraphs_are_mended():
    assert clean_body('They won"t pay staff.Nobody came.') == "They won't pay staff. Nobody came."


@pytest.mark.parametrize(
    ("published", "headline"),
    [
        ("ACME<ACM>BUYS MILL", "ACME BUYS MILL"),
        ("UPDATE 2-Mill &amp; Co\n<i>opens</i>", "Mill & Co opens"),
        ("Mill opens | Harbour Post", "Mill opens"),
        ("Opinion | Why the mill must open", "Opinion | Why the mill must open"),
        ("OSLO: Mill opens - minister", "OSLO: Mill opens - minister"),
    ],
)
def test_headlines(published, headline):
    assert clean_headline(published) == headline


@pytest.mark.parametrize("padding", [0, 900, 985, 5000])
@pytest.mark.parametrize("sentences", [1, 3])
def test_cleaning_only_the_opening_gives_the_same_opening(padding, sentences):
    text = f"<style>{'a. B' * (padding // 4)}</style>" + f'<p id="A. B">{STORY}</p>' * 2000
    start = clean_body(text, sentences)
    assert opening(start, sentences) == opening(clean_body(text), sentences)
    assert len(start) < len(text) / 4


@pytest.mark.parametrize(
    "unit", ["<a ", "<script>", "<!--", "\n ", "A, ", "(Reporting by ", "&", '<a b="', "\\n"]
)
def test_unclosed_markup_takes_linear_time(unit):
    start = time.process_time()
    opening(clean_body("</p>x" + unit * 50_000), 1)
    assert time.process_time() - start < 2


@pytest.mark.parametrize("name", ["script", "style", "h1"])
def test_a_tag_that_a_sentence_speaks_of_does_not_swallow_the_rest(name):
    assert "banned by the council" in plain_text(f"The <{name}> tag was banned by the council.")
    assert plain_text(f"The quay opened.<{name}>var cut = 1") == "The quay opened."

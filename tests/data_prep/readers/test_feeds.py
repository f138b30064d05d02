import tracemalloc
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.config import DataConfig
from data_prep.inputs import open_source
from data_prep.readers.bodies import read_bodies
from data_prep.readers.records import Article
from nhg_core.errors import InputError
from tests.data_prep.readers.archives import CASES, STORY, TEASER, TITLE, bodies, pairs, records
from tests.data_prep.samples import write

ARTICLE = Article("7", TITLE, STORY, None, "2019-05-03T12:00:00", "Town")
FEEDS = {
    "RSS": f"""<rss xmlns:c="http://purl.org/rss/1.0/modules/content/"><channel><title>Post</title>
        <item><media:title>A picture</media:title><title>{TITLE}</title><guid>7</guid>
        <description>{TEASER}</description><c:encoded><![CDATA[{STORY}]]></c:encoded>
        <pubDate>Fri, 03 May 2019 14:00:00 +0200</pubDate><category>Town</category></item>
        </channel></rss>""",
    "RSS 1.0": f"""<rdf:RDF><channel><title>Post</title></channel><item><title>{TITLE}</title>
        <link>7</link><description>{STORY}</description><dc:date>2019-05-03T12:00Z</dc:date>
        <dc:subject>Town</dc:subject></item></rdf:RDF>""",
    "Atom": f"""\n<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Post</title>
        <entry><source><title>Wire</title></source><id>7</id><title>{TITLE}</title>
        <updated>2020-01-01T00:00:00Z</updated><published>2019-05-03T12:00:00Z</published>
        <summary>{TEASER}</summary><content>{STORY}</content>
        <category term="Town"/></entry></feed>""",
    "WordPress": f"""<rss><channel><item><title>{TITLE}</title><guid>7</guid><description/>
        <excerpt:encoded>{TEASER}</excerpt:encoded><content:encoded>\x0b{STORY}</content:encoded>
        <wp:post_date_gmt>2019-05-03 12:00:00</wp:post_date_gmt><wp:status>publish</wp:status>
        <wp:post_type>post</wp:post_type><wp:post_password><![CDATA[]]></wp:post_password>
        <category domain="post_tag" nicename="a">A</category>
        <category domain="category" nicename="town">Town</category>
        <wp:comment><wp:comment_content>First!</wp:comment_content></wp:comment>
        </item></channel></rss>""",
}


def item(body=STORY, more=""):
    return f"<item><title>{TITLE}</title><description>{body}</description>{more}</item>"


def feed(*items):
    return f"<rss><channel>{''.join(items)}</channel></rss>"


def test_an_export_gives_its_two_pairs():
    file = CASES / "files/export.xml"
    assert [title for title, _ in pairs(file)] == [TITLE, "Rovers win the cup"]
    assert bodies(file)[0] == "<p>Quenby council approved a new bridge on Tuesday.</p>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", FEEDS.values(), ids=FEEDS)
def test_each_kind_of_feed_gives_the_full_article(tmp_path, text, encoding):
    assert records(write(tmp_path / "feed", text.encode(encoding))) == [ARTICLE]
    assert bodies(write(tmp_path / "a.xml", text.encode(encoding))) == [STORY]


@pytest.mark.parametrize(
    "mark",
    [
        *(f"<wp:status>{status}</wp:status>" for status in ("draft", "private", "future", "trash")),
        *(f"<wp:post_type>{kind}</wp:post_type>" for kind in ("page", "attachment")),
        "<wp:post_password>open</wp:post_password>",
        "<app:control><app:draft>yes</app:draft></app:control>",
        '<category scheme="urn:g#kind" term="urn:kind#comment"/>',
    ],
)
def test_only_published_posts_are_read(tmp_path, mark):
    file = write(tmp_path / "a.xml", feed(item("A secret.", mark) * 60, item()))
    assert pairs(file) == ["not_published"] * 60 + [(TITLE, STORY)]
    assert bodies(file) == [STORY]


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a <>&\"';]小é\n").map(str.strip), max_size=4))
def test_each_item_gives_generate_its_own_text(tmp_path_factory, texts):
    file = write(tmp_path_factory.mktemp("a") / "a.rss", feed(*map(item, map(escape, texts))))
    assert bodies(file) == texts


def test_markup_and_html_entities_may_stand_unescaped(tmp_path):
    file = write(tmp_path / "a.xml", feed(item("<p>A &amp; B</p><p>caf&eacute;</p>")))
    assert bodies(file) == ["<p>A &amp; B</p><p>café</p>"]


def test_the_declared_encoding_is_used(tmp_path):
    text = '<?xml version="1.0" encoding="windows-1251"?>' + feed(item("Мост открыт."))
    assert bodies(write(tmp_path / "a.xml", text.encode("cp1251"))) == ["Мост открыт."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE rss [<!ENTITY a "aaaa">]>' + feed(item("&a;")), "declares entities"),
        ('<!DOCTYPE rss [<!ENTITY a SYSTEM "own.txt">]>' + feed(item("&a;")), "declares entities"),
        (feed(item("<b>" * 200 + "</b>" * 200)), "limit of 100 levels"),
        (feed(item("a" * 4_200_000)), "longer than the limit"),
        (feed(item(), item())[:-30], "line 1: cut short or not valid XML"),
        ('<?xml version="1.0"?><news/>', "not RSS, Atom or a WordPress export"),
    ],
    ids=range(6),
)
def test_a_faulty_feed_is_refused_with_its_cause(tmp_path, text, cause):
    for read in (pairs, bodies):
        with pytest.raises(InputError, match=cause):
            read(write(tmp_path / "a.xml", text))


def test_a_feed_is_streamed(tmp_path):
    file = write(tmp_path / "a.xml", feed(item(STORY * 200) * 300))
    tracemalloc.start()
    count = sum(1 for _ in read_bodies(str(file), column="content"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < file.stat().st_size / 2


@pytest.mark.parametrize(
    ("label", "encoding", "title"),
    [
        ("GB2312", "gbk", "林镕视察码头"),
        ("big5", "cp950", "圖書館裏面"),
        ("Shift_JIS", "cp932", "髙橋①"),
    ],
)
def test_a_declared_encoding_stands_for_its_superset(tmp_path, label, encoding, title):
    item = f"<item><title>{title}</title><description>{STORY}</description></item>"
    feed = f'<?xml version="1.0" encoding="{label}"?><rss><channel>{item}</channel></rss>'
    (tmp_path / "a.xml").write_bytes(feed.encode(encoding))
    assert pairs(tmp_path / "a.xml") == [(title, STORY)]


@pytest.mark.parametrize(
    ("code", "story"),
    [
        ("de", "Der Stadtrat hat am Montag eine neue Brücke über den Hafen beschlossen."),
        ("zh", "澜川市政府周五宣布修缮当地的三座码头。"),
    ],
)
def test_markup_above_the_text_does_not_hide_its_language(tmp_path, code, story):
    sizes = ", ".join(f"https://post.example/uploads/bridge-{n}.jpg {n}w" for n in range(30))
    post = f'<style>{"p { color: red } " * 40}</style><img srcset="{sizes}" /><p>{story}</p>'
    item = f"<item><title>{story[:12]}</title><description><![CDATA[{post}]]></description></item>"
    (tmp_path / "a.xml").write_text(f"<rss><channel>{item * 3}</channel></rss>", "utf-8")
    assert open_source(str(tmp_path / "a.xml"), DataConfig()).text.language.code == code

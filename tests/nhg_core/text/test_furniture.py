"""Invented openings, in the shapes that public news data sets have."""

import pytest

from nhg_core.text.cleaning import clean_article, clean_body, shared_openings
from nhg_core.text.config import TextConfig
from nhg_core.text.removals import KINDS
from nhg_core.text.sentences import opening

LEAD = "Quenby council approved a new bridge on Monday."
STORY = f"{LEAD} Work starts in the spring.\n\nThe old ferry will be sold."
HEADLINE = "Council approves a bridge over the Tolva"

ABOVE_THE_STORY = {
    "dateline": [
        "[QUENBY, OH] – ",
        "(QUENBY, Ohio) ",
        "Quenby, Ohio (March 3, 2025) — ",
        "Quenby, Ohio – March 3, 2025 – ",
        "Pune (Maharashtra) [India], March 3 (ANI): ",
        "Quenby, Mar 3 (IANS) ",
        "QUENBY, Ohio, March 03, 2025 (GLOBE NEWSWIRE) -- ",
        "QUENBY & TOLVANE--(BUSINESS WIRE)--",
        "QUENBY, N.J.,/TOLVANE (Reuters) - ",
        "QUENBY, March 3 (Xinhua) -- ",
        "QUENBY, Ohio (WQBY) — ",
        "Quenby (CNN Business)",
        "(Quenby Post) ",
        "(CBS/AP) ",
        "AFP - ",
        "QUENBY (dpa-AFX) - ",
        "March 3, 2025 (Quenby, OH) – ",
        "QUENBY | ",
        "QuenbyPost.com - ",
        "Quenby — ",
        "Bern, 12.01.2023 - ",
        "Bern, 12. Januar 2023 – ",
        "Berlin (dpa/bb) - ",
        "Quenby (ots) - ",
    ],
    "credit": [
        "Updated 11/19/2013 at 1:33 p.m. ET\n\n",
        "Update 5 p.m. ET: ",
        "3 March 2016 Last updated at 16:47 BST. ",
        "Last updated at 10:02 AM on 3rd March 2012 . ",
        "By . Daily Post Reporter . and Ivo Marsh . UPDATED: . 11:02 EST, 3 March 2014 . ",
        "By Ivo Marsh for the Post . Published: . 09:14 EST, 3 March 2014 . ",
        "2 hours ago\n",
        "Ivo Marsh is a senior staff writer for the Quenby Post.\n\n",
    ],
    "caption": [
        "A ferry leaves the quay, March 3, 2019. (Ivo Marsh/Quenby Pictures)\n\n",
        "A ferry leaves the quay. (AP Photo/Ivo Marsh, File)\n\n" * 2,
        "A ferry leaves the quay. Ivo Marsh/Getty Images\n\n",
        "A ferry leaves the quay. Photograph: Ivo Marsh/The Post\n\n",
        "A ferry leaves the quay. (Photo: Ivo Marsh) ",
        f"The vote was close. | Ivo Marsh/AP Photo Transport {HEADLINE}\n\n",
        "FILE - In this March 3, 2019, file photo, a ferry leaves the quay.\n\n",
        "Orla Venn, left, greets Ivo Marsh at the quay.\n\n",
        "Senator Orla Venn speaks at a rally in Quenby, Ohio, March 3, 2019.\n\n",
        "Image copyright Quenby Pictures Image caption The old dock\n",
        "The quay at dawn. Photo by Ivo Marsh.\n\n",
        "(Pixabay)\n\n",
        "<figure><img src=a.jpg><figcaption>The quay.</figcaption></figure>",
        "[![The quay.](quay.jpg)](https://quenby.example/)\n\n",
        '[caption id="a"]The quay [left] at dawn.[/caption]',
    ],
    "label": [
        "ANALYSIS/OPINION:\n\n",
        "EXCLUSIVE: ",
        "ADVERTISEMENT\n\n",
        "Local news\n",
        "Ivo Marsh\n\nQUENBY POST\n\n",
        "Story highlights The vote was close\n\nVenn: The ferry must go\n\nTolls will be low\n\n",
    ],
    "standfirst": [
        "Members back the plan after nine years of argument between the harbour and the fleet\n\n",
        "Members back the plan. Others disagree\n\n",
        "The quay at dawn. (Supplied: Ivo Marsh)\n\n",
        "The ferry's days are numbered.\n\nQUENBY, Ohio — ",
        "A ferry. (Ivo Marsh/Reuters)\n\nThe ferry's days are numbered.\n\n",
    ],
    "headline": [f"{HEADLINE}\n\n", f"{HEADLINE}. ", f"transport {HEADLINE} It was close.\n\n"],
    "note": [
        "Editor's note: Ivo Marsh is a pilot. The views are his own.\n\n",
        "Editor's Note:\n\nIvo Marsh is a pilot.\n\n",
        "Editor's note: Our series looks at small ports. QUENBY, Ohio (CNN) -- ",
        "This article is more than 2 years old\n\n",
        "This story was originally published by the Quenby Post.\n\n",
        "The opinions expressed by columnists are their own.\n\n",
        "UPDATE: The mayor has resigned.\n\nORIGINAL POST\n\n",
        "Updated at 9:20 p.m.: Revised to include the vote.\n\n",
        "(This March 3 story corrects the name of the river.)\n\n",
    ],
    "promotion": [
        "Want the Quenby Post in your inbox every day? Sign up here.\n\n",
        "Sign up for our morning newsletter. ",
        "LISTEN TO ARTICLE 3:50 SHARE THIS ARTICLE Share Tweet Post Email\n\n",
        "Share this with Email Facebook Messenger Twitter ",
        "Media playback is unsupported on your device ",
        "Please enable Javascript to watch this video\n\n",
        "I'm Ivo Marsh. If you'd like this in your inbox, subscribe here.\n\nJoin us today!\n\n",
        "READ MORE: Fares rise in March.\n\n",
    ],
    "release_header": [
        "FOR IMMEDIATE RELEASE\nMarch 3, 2025\nContact: Ivo Marsh, 555-010-0100\n\n",
        "Press Release\n\nIvo Marsh, press@quenby.example\n\n",
        "FOR IMMEDIATE RELEASE: ",
        "FOR IMMEDIATE RELEASE March 3, 2025 Contact: Ivo Marsh, 555-010-0100 QUENBY, Ohio – ",
        "Contact: Ivo Marsh\n\nBridge Approved\n\nIt has 3 lanes and 2 piers\n\nQuenby, OH – ",
    ],
    "notice": ["This site uses cookies. By continuing you agree to them.\n\nAccept all\n\n"],
    "residue": ["---\ntitle: Bridge\n---\n", "# Will the bridge come?\n", "[et_pb_text]"],
}


@pytest.mark.parametrize(
    ("kind", "above"), [(kind, text) for kind, texts in ABOVE_THE_STORY.items() for text in texts]
)
def test_furniture_above_the_story_goes_and_is_reported_by_kind(kind, above):
    story = STORY.replace("\n\n", " ") if above.endswith(". ") else STORY
    cleaned = clean_article(above + story, headline=HEADLINE)
    assert cleaned.text == story
    assert kind in {removal.kind for removal in cleaned.removals} <= KINDS.keys()


@pytest.mark.parametrize(
    ("dateline", "story"),
    [
        *(
            (dateline, "Верфь наймет сварщиков.")
            for dateline in (
                "КВЕНБИ, 5 марта. /ТАСС/. ",
                "Квенби. 5 марта. INTERFAX.RU - ",
                "НОВЫЙ КВЕНБИ (Тольванская область), 5 мар - РИА Новости, Иван Болотов. ",
                "КВЕНБИ, 5 мар /ПРАЙМ/ - ",
                "5 марта, Квенби /Корр. БЕЛТА/. ",
                "КВЕНБИ (Рейтер) - ",
                "КВЕНБИ, 5 мар — Sputnik. ",
                "Фото: Иван Болотов / Вести Севера\n\n",
            )
        ),
        ("квенби, 5 мар - риа новости, иван болотов. ", "верфь наймет сварщиков."),
        *(
            (dateline, "澜川船厂将招聘焊工。")
            for dateline in (
                "中新网3月4日电 ",
                "中新社澜川3月4日电 (记者 林晓舟)",
                "本报澜川3月4日电（记者林晓舟、通讯员周岚）",
                "据新华社澜川3月4日电 ",
                "\u3000\u3000澜川体育讯\u3000",
                "本报讯 记者林晓舟报道 ",
                "（中央社記者林曉舟澜川4日電）",
                "（原标题：船厂招工）\n",
                "来源：澜川日报\n",
                "【澜川网报道 记者 林晓舟】",
            )
        ),
        ("quenby (ap) -- ", "the yard opened on monday."),
        ("Quenby. ", "Der Rat hat eine neue Brücke bewilligt."),
        ("Quenby - ", "Police arrested a pilot on Monday."),
        ("Quenby — ", "Tolvane — a ferry maker — opened a yard."),
    ],
)
def test_datelines_go_in_every_language(dateline, story):
    assert clean_body(dateline + story) == story


@pytest.mark.parametrize(
    "lead",
    [
        "Paris - Roubaix was won by a rider from Quenby.",
        "Quenby Rovers - Tolvane United ended in a draw.",
        "Orla Venn — Quenby's senator since 2009 — resigned on Monday.",
        "Yes — Quenby has a bridge at last.",
        "Tolvane (TLV) Chief Executive Ivo Marsh resigned on Monday.",
        "On March 3, 2019, a ferry sank off Quenby.",
        "The ferry sank off Quenby on March 3, 2019.",
        "Orla Venn speaks at the quay next week, her office said on March 3, 2019.",
        "Share prices fell on Monday.",
        "Subscribers left the Quenby Post in droves.",
        "Watch out for ice on the quay, police said.",
        "Listen to any pilot and you will hear of the sandbank.",
        "Click fraud cost advertisers millions last year.",
        "Spam is filling your inbox faster than ever.",
        "For years, the newsletter of the harbour board went unread.",
        "Photos of the wreck were published on Monday.",
        "Getty Images is suing the Quenby Post.",
        "A Getty Images photographer was hurt on Monday.",
        "Image is everything in Quenby politics.",
        "Credit Suisse cut 500 jobs on Monday.",
        "Close to 500 people met on the quay.",
        "Contact with the ferry was lost on Monday.",
        "Breaking with her party, Orla Venn backed the bridge.",
        "This story begins on a quay in 1987.",
        "This report is the third to fault the harbour board.",
        "Orla Venn is the new editor of the Quenby Post.",
        f"Quenby {HEADLINE} Monday, after nine years.",
        "The ferry sank on Monday. (RELATED: Fares rise)",
        "Opinions differ on the bridge.",
        "A poll put Venn ahead by two points (Reuters/Ipsos).",
        "The council backed a new pier [the third] on Monday [sic].",
        "Google will stop using cookies to track readers.",
        "We use cookies as bait, the trapper said.",
        "Tolvane.com uses cookies to track its readers, a court found on Monday.",
        "JavaScript is the most used language, a survey found.",
        "Access denied to inspectors was restored on Monday.",
        "Are you a robot? That is what the bank asked Orla Venn.",
        "A bout of flu shut the yard.",
        "I ran the ferry for nine years.",
        "T cells protect against the virus, a study found.",
        "Quenby ranked #39; the capital came first.",
        "The file was in C:\\new\\tides on the pilot's laptop.",
        "The pilot called it a f***ing mess, and @_ivo_marsh_ agreed that 3 * 4 * 5 is 60.",
        "## people were hurt when a ferry sank.",
        "The pilot spent ten years on his book The art of the tide.",
        "Orla Venn wants more ferries, and Venn says that MORE is better.",
        "В понедельник верфь наняла сварщиков.",
        "Москва 5 марта отметит праздник.",
        "国家电网公司3月3日电力供应恢复正常。",
        "腾讯（控股）公司发布了新产品。",
        "记者从澜川市政府获悉，大桥已获批准。",
        "می\u200cخواهم پل را ببینم.",
        "नगर परिषद ने पुल को मंजूरी दी।",
    ],
)
def test_a_real_first_sentence_stays(lead):
    for text in (lead, f"{lead}\n\n{STORY}"):
        cleaned = clean_article(text, headline=HEADLINE)
        assert (cleaned.text, cleaned.removals) == (text, ())


@pytest.mark.parametrize(
    "text",
    [
        f"The senator had this to say about the bridge, the ferry and the new board:\n\n{STORY}",
        f"Orla Venn is a professor at Quenby College.\n\nVenn has a plan. {STORY}",
        "Two ports won prizes.\n\nBEST QUAY - Quenby won.\n\nBEST FERRY - Tolvane won.",
        f"{LEAD}\n\nVENN: The bridge will be built.",
        f"{LEAD}\n\nUPDATE — The vote was annulled.",
    ],
)
def test_a_first_paragraph_stays_when_what_follows_depends_on_it(text):
    assert clean_body(text) == text


def test_a_single_line_break_ends_a_paragraph_unless_the_text_is_wrapped():
    long_line = f"{LEAD} {'Work starts in the spring. ' * 4}".strip()
    assert clean_body(f"Local news\nIvo Marsh\n{long_line}") == long_line
    assert opening(clean_body("The Quenby\nHarbour Board met on\nMonday. It voted."), 1) == (
        "The Quenby Harbour Board met on Monday."
    )


@pytest.mark.parametrize(
    ("published", "plain"),
    [
        (
            "Sen. Orla Venn Orlaith (Orla) Mae VennVenn wins again Fares rise MORE (D-Ohio) quit.",
            "Sen. Orla Venn (D-Ohio) quit.",
        ),
        (
            "A  quot;no quot; to the pilots #39; union.",
            'A "no" to the pilots\' union.',
        ),
        ("A new\\northern pier cost \\$4 million.", "A new northern pier cost $4 million."),
        ("It\\u2019s open and\\nthe ferry runs.", "It’s open and the ferry runs."),
        (f"{LEAD} […] The post Bridge appeared first on Quenby Post.", LEAD),
        (f"{LEAD} Continue reading...", LEAD),
        ("The __new__ ***pier*** [opened](https://a.example/b_(c)).", "The new pier opened."),
        ("[dropcap]T[/dropcap]he pier opened.", "The pier opened."),
        ("A\n\nnew pier opened.", "A new pier opened."),
        ("T HE PIER opened.", "THE PIER opened."),
        ("A fter a year, it opened.", "After a year, it opened."),
        ("The council said " + "\\n" * 50 + "so.", "The council said\n\nso."),
    ],
)
def test_residue_inside_the_story_goes(published, plain):
    assert clean_body(published) == plain


@pytest.mark.parametrize(
    "notice",
    [
        "We use cookies to improve your visit. See our policy.",
        "Please enable JS and disable any ad blocker",
        "JavaScript is disabled in your browser.\n\nPlease turn it on.",
        "We've detected unusual activity from your network\n\nTo continue, click below.",
        "Checking your browser before accessing quenby.example.",
        "Verify you are human by completing the action below.",
        "Subscribe now to continue reading. Already a subscriber? Log in.",
        "You have reached your limit of free articles.",
        "This article is only available to subscribers.",
        "404 Not Found",
        "Sorry, the page you are looking for could not be found.",
        "Unfortunately, our website is currently unavailable in most European countries.",
        "Wir verwenden Cookies, um unsere Seite zu verbessern.",
        "Мы используем файлы cookie.",
        "抱歉，您访问的页面不存在。",
    ],
)
def test_a_notice_is_no_story(notice):
    assert clean_article(notice).is_notice


def test_an_opening_that_unrelated_articles_share_is_boilerplate():
    wall = "Ce site emploie des traceurs. Merci de les autoriser."
    headlines = ["Rovers win the cup", "Storm shuts yard", "Fares rise in March"]
    boilerplate = shared_openings([(headline, wall) for headline in headlines], TextConfig())
    assert clean_article(wall, boilerplate=boilerplate).is_notice
    assert clean_article(f"{wall} {STORY}", boilerplate=boilerplate).text == STORY


def test_a_story_sent_three_times_is_no_boilerplate():
    headlines = ["Bridge approved", "Council backs crossing", "Quenby ends its ferry"]
    assert not shared_openings([(headline, STORY) for headline in headlines], TextConfig())


def test_two_articles_share_boilerplate_only_if_their_stories_differ():
    tagline = "Finding new ways to do good."
    mill = ("Mill opens", f"{tagline}\n\nTolvane opened a mill on Friday.")
    assert shared_openings([mill, ("Bridge agreed", f"{tagline}\n\n{STORY}")], TextConfig()) == {
        tagline
    }
    assert not shared_openings([mill, ("Flour at last", mill[1])], TextConfig())


def test_a_german_date_does_not_cut_a_formula_off_the_first_sentence():
    topics = {"Brücke": "Bau", "Hafen": "Plan", "Schule": "Kredit"}
    articles = [(key, f"An der Sitzung vom 3. Mai kam der {topics[key]} durch.") for key in topics]
    assert not shared_openings(articles, TextConfig(language="de", version=2))


def test_a_caption_that_the_first_window_cuts_is_still_removed():
    caption = "A ferry leaves. " * 35 + "(AP Photo/Ivo Marsh)\n\n"
    assert opening(clean_body(caption * 2 + STORY, 1), 1) == LEAD


def test_a_run_of_combining_marks_is_capped():
    assert len(clean_body("The council said" + "\u0316\u0301" * 5000 + " so.")) < 60


BLURBS = [
    "Follow our live coverage of the flood here.",
    "For the latest on the flood, read our daily briefing.",
    "This briefing has ended. Read live updates here.",
    "The coverage on this live blog has ended — but for more, visit the page below.",
    "This is the Post's live blog covering the flood. All times below are in Eastern time.",
    "The Latest on the flood in Quenby (all times local):",
    "Harbour Post is making its flood coverage free for all readers. Start your free trial.",
    "As a public service, all our flood coverage is free. No paywall.",
    "This story is free to read because it concerns public safety.",
    "We're tracking the flood and the response. Sign up here for our daily newsletter.",
    "Want to get Tide Lines by email? Here's the sign-up.",
    "Need to keep up with the flood? Our evening roundup will help. Sign up here.",
    "Tide Lines is a daily newsletter that untangles the world of ports. Sign up here.",
    "Harbour Post is a nonprofit newsroom that investigates abuses of power.",
    "We lost faith in ferries. The Long Tide is a series that tracks how we got here.",
    "Explore what moves trade in the new season of the Tide podcast. Subscribe via Tunebox.",
    "For fearless reporting on the flood and more, subscribe to Harbour Post's newsletter.",
    "The flood is a fast-moving story, so some of the content in this article might be old.",
    "This is the second in a three-part series on bridges.",
    "Each week, the Post's Tide blog takes a look at the ports.",
    "To hear more audio stories, download the app.",
    "On the menu today: bridges, ferries and fares.",
    "QBC's Ivo Marsh speaks with Orla Venn, an engineer, about the new bridge.",
    "Finding new ways to cross. Made possible by the Tolva Fund.",
    "“Tide Lines” brings you views from every port.",
    "QUENBY (AP) — The Latest on the flood (all times local):",
    "QUENBY (AP) — In a story May 3 about a bridge in Quenby, Harn, The Post misspelled a name.",
    "Watch the council's second public hearing.",
]


@pytest.mark.parametrize("blurb", BLURBS)
def test_a_blurb_above_the_story_goes(blurb):
    assert clean_article(f"{blurb}\n\n{STORY}", headline=HEADLINE).text == STORY


@pytest.mark.parametrize(
    "lead",
    [
        "Support for the mayor's podcast has collapsed.",
        "Follow the money, and it leads to Quenby.",
        "Get out of here.",
        "Sponsored by two councillors, the bill would close the ferry.",
        "This is the latest in a series of scandals at the port.",
        "This is my last column about ferries.",
        "Every day, we lose ten metres of coast.",
        "Fires spread along the Tolva. Follow our live coverage here.",
        "We will rebuild, the mayor said on Monday. Read her speech here.",
        "The insurer is making flood coverage free for all tenants, the mayor said.",
        "Watch the tide closely, because it decides everything in Quenby.",
        "Good morning routines are hard to keep.",
    ],
)
def test_a_first_sentence_with_a_blurbs_words_stays(lead):
    assert clean_body(f"{lead}\n\n{STORY}").startswith(lead)


def test_a_story_about_a_series_keeps_its_description():
    text = f"Tide Lines is a podcast about ports.\n\nTide Lines won a prize.\n\n{STORY}"
    assert clean_body(text) == text


@pytest.mark.parametrize(
    "above",
    [
        "Dear reader:\n\n",
        "Good morning, Quenby. ",
        "OSLO/BERGEN ",
        f"{HEADLINE} QUENBY — ",
        "A town that waited long has its answer.\n\nBy Ivo Marsh\n\n",
        "A town that waited long has its answer.\n\nEditor's note: Ivo Marsh is away.\n\n",
        f"{HEADLINE} ‘It was close,’ the mayor says.\n\n",
        "The quay. (Ivo Marsh/Reuters)\n\nIn brief: a bridge; a ferry; fares on Monday.\n\n",
        "The quay. (Ivo Marsh/Reuters)\n\nA town that has waited for so very long now has its "
        "answer, and must find the money to pay for it.\n\n",
    ],
)
def test_greetings_and_standfirsts_go(above):
    story = f"The {STORY}"
    assert clean_article(above + story, headline=HEADLINE).text == story


def test_a_short_lead_below_a_newspapers_picture_stays():
    text = f"Quenby is to get a bridge.\n\n{STORY}"
    assert clean_body(f"The quay. (AP Photo/Ivo Marsh)\n\n{text}") == text


def test_a_lead_that_goes_on_from_the_headline_stays():
    text = f"Council backs Mayor Orla Venn over the bridge.\n\n{STORY}"
    assert clean_article(text, headline="Council backs Mayor Orla").text == text


def test_a_page_of_plugs_has_no_story():
    plugs = "Sign up for our newsletter.\n\nSubscribe now!\n\nDid you know that we sell tea?"
    assert not clean_body(plugs)


@pytest.mark.parametrize(
    ("dateline", "story"),
    [
        ("New Quenby: ", "Prime Minister Orla Venn on Monday opened a new bridge."),
        ("Tolvane: ", "Shares of the shipyard rose by a tenth in early trade."),
        ("Quenby - ", "Tolvex will shut two of its mills next year."),
        ("QUENBY, March 5 Kyodo - ", LEAD),
        ("Tolvane, March 5, GNA - ", LEAD),
        ("Tolvane, March 05, 2020, SPA -- ", LEAD),
        ("Tolvana, 5 mar. (EFE).- ", "El consejo aprobó un puente nuevo."),
        ("Tolvana (EFE).- ", "El consejo aprobó un puente nuevo."),
        ("С.-ПЕТЕРБУРГ, 5 мар - РИА Новости. ", "Суд закрыл старую верфь."),
        ("Н.НОВГОРОД, 5 мар - РИА Новости. ", "Суд закрыл старую верфь."),
        ("МОСКВА/КИЕВ, 5 мар - РИА Новости. ", "Суд закрыл старую верфь."),
        ("新华社电 ", "澜川新桥今天通车。"),
        ("据新华社电 ", "澜川新桥今天通车。"),
        ("记者林澜青川报道 ", "澜川新桥今天通车。"),
        ("〔記者林瀾／青川報導〕", "瀾川新橋今天通車。"),
        ("中新网澜川5月3日电(林澜)", "澜川新桥今天通车。"),
    ],
)
def test_the_datelines_of_further_agencies_go(dateline, story):
    assert clean_body(dateline + story) == story


def test_a_speakers_name_before_a_colon_stays():
    lead = "Venn: We have approved a bridge, and you will like it."
    assert clean_body(f"{lead}\n\n{STORY}").startswith(lead)


@pytest.mark.parametrize("mark", [",", "'s", '".'])
def test_a_name_that_is_said_twice_above_a_link_is_no_hover_card(mark):
    story = f"Quenby will rename Harn College after Venn College{mark} trustees said. MORE soon."
    assert clean_body(story) == story

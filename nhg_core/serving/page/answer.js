// Draws an answer: the headlines, the sentences that were read, and one headline's attention.
// Text from the article or the server reaches the document only as text nodes, never as markup.

const NAMED_WORDS = 3;
const COPIED_MS = 2000;
const JOINS_LEFT = /^([.,;:!?%)\]}]+|'|n't|'(s|re|ve|ll|d|m))$/i;
const JOINS_RIGHT = /^[(\[{$£€¥]$/;
const UNSPACED = ["zh", "ja", "th", "lo", "km", "my", "bo", "dz"];

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showAnswer({ candidates = [], sentences = [], language }) {
  for (const id of ["headlines", "sentences", "source", "words"]) byId(id).lang = language ?? "";
  byId("headlines").replaceChildren(...candidates.map((each, rank) => row(each, rank, language)));
  byId("sentences").replaceChildren(...sentences.map((sentence) => element("li", {}, sentence)));
  byId("read").hidden = !sentences.length;
  const attribution = candidates[0]?.attribution;
  byId("attribution").hidden = !attribution;
  if (attribution) showAttribution(attribution, language);
}

function row({ headline, warnings, attribution }, rank, language) {
  const onchange = () => attribution && showAttribution(attribution, language);
  const texts = warnings.map(({ text }) => text);
  const radio = { type: "radio", name: "headline", ariaDescription: texts.join(" ") };
  const text = element("span", { className: "headline", dir: "auto" }, headline);
  const button = element("button", { type: "button", lang: "en", ariaLive: "polite" }, "Copy");
  button.onclick = () => copy(text, button);
  return element(
    "div",
    { className: "candidate" },
    element("label", {}, element("input", { ...radio, checked: rank === 0, onchange }), text),
    element("small", { lang: "en" }, `${[...headline].length} characters`),
    button,
    ...texts.map((warning) => element("p", { className: "warning", lang: "en" }, warning)),
  );
}

async function copy(text, button) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text.textContent);
  } catch {
    // Browsers offer that only over HTTPS and on localhost.
    getSelection().selectAllChildren(text);
    isCopied = document.execCommand("copy");
  }
  button.textContent = isCopied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
}

function showAttribution({ source, headline, weights }, language) {
  const spans = source.map((word) => element("span", {}, word));
  byId("source").replaceChildren(...spaced(spans, language));
  const overall = source.map((_, place) => Math.max(0, ...weights.map((row) => row[place])));
  const choices = [["All words", overall], ...headline.map((word, row) => [word, weights[row]])];
  let chosen = 0;

  function paint(choice) {
    const [word, row] = choices[choice];
    spans.forEach((span, place) => span.style.setProperty("--weight", row[place]));
    byId("caption").textContent = choice
      ? `“${word}” attended to ${heaviest(source, row)}.`
      : "The stronger a word's colour, the more attention it got. " +
        "Choose a word of the headline to see its own share.";
  }

  function choose(choice) {
    buttons.forEach((button, each) => button.setAttribute("aria-pressed", each === choice));
    paint((chosen = choice));
  }

  const buttons = choices.map(([word], choice) => {
    const onclick = () => choose(choice);
    const [onmouseenter, onmouseleave] = [() => paint(choice), () => paint(chosen)];
    const events = { onclick, onfocus: onclick, onmouseenter, onmouseleave };
    return element("button", { type: "button", ...events }, word);
  });
  byId("words").replaceChildren(...buttons);
  choose(0);
}

function heaviest(source, row) {
  const ranked = source.map((word, place) => [word, Math.round(100 * row[place])]);
  ranked.sort((a, b) => b[1] - a[1]);
  const named = ranked.slice(0, NAMED_WORDS).filter(([, share], rank) => share || !rank);
  return named.map(([word, share]) => `“${word}” ${share}%`).join(", ");
}

function spaced(spans, language) {
  if (UNSPACED.includes(language)) return spans;
  let [isQuoting, isJoined] = [false, true];
  return spans.flatMap((span) => {
    const [word, wasJoined] = [span.textContent, isJoined];
    const isQuote = word === '"';
    if (isQuote) isQuoting = !isQuoting;
    isJoined = isQuote ? isQuoting : JOINS_RIGHT.test(word);
    return wasJoined || (isQuote ? !isQuoting : JOINS_LEFT.test(word)) ? [span] : [" ", span];
  });
}

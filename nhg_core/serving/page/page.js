// Text from the article or the server reaches the document only as text nodes, never as markup.

const CANDIDATES = 5;
const PAUSE_MS = 150; // after the last change, before a request
const NAMED_WORDS = 3;
const JOINS_LEFT = /^([.,;:!?%)\]}]+|'|n't|'(s|re|ve|ll|d|m))$/i;
const JOINS_RIGHT = /^[(\[{$£€¥]$/;
const UNSPACED = ["zh", "ja", "th", "lo", "km", "my", "bo", "dz"];
const LANGUAGE_NAMES = new Intl.DisplayNames(["en"], { type: "language" });

const byId = (id) => document.getElementById(id);
const [form, article, slider, token] = ["form", "article", "length", "token"].map(byId);
let language = "en";
let pending = null; // the AbortController of the latest request
let timer = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function maxBytes() {
  return slider.value === slider.max ? undefined : Number(slider.value);
}

function showLength() {
  const bytes = maxBytes();
  const limit = language === "zh" ? `${bytes} bytes (${bytes / 3} characters)` : `${bytes} bytes`;
  const text = bytes ? `at most ${limit}` : "as the model likes";
  byId("length-text").textContent = text;
  slider.setAttribute("aria-valuetext", text);
}

async function showModel() {
  const health = await fetch("healthz").then((response) => response.json()).catch(() => null);
  if (!health) return;
  language = article.lang = byId("source").lang = byId("headlines").lang = health.language;
  const name = language === "und" ? "Model" : `${LANGUAGE_NAMES.of(language)} model`;
  const parts = [name, health.version && `version ${health.version}`];
  const problem = health.problem ? ` (${health.problem})` : "";
  byId("model").textContent = parts.filter(Boolean).join(", ") + problem;
  showLength();
}

async function ask(signal) {
  const body = {
    articles: [article.value.toWellFormed?.() ?? article.value],
    max_bytes: maxBytes(),
    case: byId("case").value || undefined,
    candidates: CANDIDATES,
    attribution: true,
  };
  const headers = new Headers({ "Content-Type": "application/json" });
  if (!token.validity.valid) throw new Error("the token may hold only ASCII, without spaces");
  if (token.value.trim()) headers.set("Authorization", `Bearer ${token.value.trim()}`);
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await fetch("v1/headlines", request).catch(() => {
    throw new Error("the server cannot be reached");
  });
  if (response.status === 401 && byId("token-field").hidden) {
    byId("token-field").hidden = false;
    token.focus();
  }
  const answer = await response.json().catch(() => ({}));
  if (answer.candidates) return [answer.candidates[0], answer.warnings[0]];
  throw new Error(answer.detail ?? `the server answered with status ${response.status}`);
}

async function write() {
  clearTimeout(timer);
  pending?.abort();
  const { signal } = (pending = new AbortController());
  byId("results").setAttribute("aria-busy", "true");
  let [candidates, error, status] = [[], "", "Paste an article, and its headlines appear here."];
  if (article.value.trim()) {
    try {
      let reasons;
      [candidates, reasons] = await ask(signal);
      const why = reasons.map(({ text }) => text).join(" ");
      status = candidates.length ? "" : `No headline was found. ${why}`;
    } catch (fault) {
      [error, status] = [`No headlines: ${fault.message}.`, ""];
    }
  }
  if (signal.aborted) return;
  byId("error").textContent = error;
  byId("status").textContent = status;
  showHeadlines(candidates);
  byId("results").setAttribute("aria-busy", "false");
  showModel();
}

function writeSoon() {
  clearTimeout(timer);
  timer = setTimeout(write, PAUSE_MS);
}

function showHeadlines(candidates) {
  const rows = candidates.flatMap(({ headline, score, warnings, attribution }, rank) => {
    const onchange = () => showAttribution(attribution);
    const bytes = new TextEncoder().encode(headline).length;
    const texts = warnings.map(({ text }) => text);
    const radio = { type: "radio", name: "headline", ariaDescription: texts.join(" ") };
    const label = element(
      "label",
      {},
      element("input", { ...radio, checked: rank === 0, onchange }),
      element("span", { className: "headline", dir: "auto" }, headline),
      element("small", { title: `Score ${score.toFixed(3)}`, lang: "en" }, `${bytes} bytes`),
    );
    return [label, ...texts.map((text) => element("p", { className: "warning", lang: "en" }, text))];
  });
  byId("headlines").replaceChildren(...rows);
  byId("attribution").hidden = !candidates.length;
  if (candidates.length) showAttribution(candidates[0].attribution);
}

function showAttribution({ source, headline, weights }) {
  const spans = source.map((word) => element("span", {}, word));
  byId("source").replaceChildren(...spaced(spans));
  const overall = source.map((_, place) => Math.max(0, ...weights.map((row) => row[place])));
  const choices = [["All words", overall], ...headline.map((word, row) => [word, weights[row]])];
  let chosen = 0;

  function paint(choice) {
    const [word, row] = choices[choice];
    spans.forEach((span, place) => span.style.setProperty("--weight", row[place]));
    byId("caption").textContent = choice
      ? `“${word}” attended to ${heaviest(source, row)}.`
      : "This is the text that the model read. The stronger a word's colour, the more attention " +
        "it got. Choose a word of the headline to see its own share.";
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

function spaced(spans) {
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

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await write();
  byId("headlines").scrollIntoView({ block: "nearest" }); // on a phone they lie below the form
});
article.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
article.addEventListener("paste", writeSoon);
byId("case").addEventListener("change", writeSoon);
slider.addEventListener("input", () => {
  showLength();
  writeSoon();
});
showLength();
showModel();

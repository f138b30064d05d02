// The page's state. `state` is replaced whole by `show`, and `render` alone draws it.
//
//   empty --write--> pending --> answered, or failed
//
// `state.question` is the request that the form gave. Whenever the form would give another, the
// state is stale: an answer is marked as such, and a pending request or a failure is dropped.

import { byId, showAnswer } from "./answer.js";

const CANDIDATES = 5;
const PAUSE_MS = 150; // after a paste or a move of the slider, before a request
const SLOW_MS = 5000;
const TIMEOUT_MS = 30000; // doubled by each Retry after a time-out, as the model may just be slow
const COMMA = /[，、;]|(?<!\d),|,(?!\d)/; // but not the one in 1,000
const LANGUAGE_NAMES = new Intl.DisplayNames(["en"], { type: "language" });
// The server's messages begin with the field at fault.
const FIELD = /^(articles|include|avoid)(\[\d+\])?(?= can)/;
const FIELD_NAMES = {
  articles: "the article",
  include: "“Words to include”",
  avoid: "“Words to avoid”",
};

const ids = ["form", "article", "length", "slider", "token"];
const [form, article, length, slider, token] = ids.map(byId);
let state = { phase: "empty" };
let language = "en";
let timer = null;

class Failure extends Error {
  constructor(message, details = {}) {
    super(message);
    Object.assign(this, details); // status, canRetry, nextTimeout
  }
}

function question() {
  const words = (id) => {
    const phrases = byId(id).value.split(COMMA).map((phrase) => phrase.trim());
    return phrases.some(Boolean) ? phrases.filter(Boolean) : undefined;
  };
  const body = {
    articles: [article.value],
    max_chars: length.validity.badInput || length.value ? length.valueAsNumber : undefined,
    case: byId("case").value || undefined,
    include: words("include"),
    avoid: words("avoid"),
  };
  return JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value);
}

function show(next) {
  const earlier = state;
  state = next;
  if (earlier.request !== next.request) earlier.request?.abort();
  if (earlier.answer !== next.answer) showAnswer(next.answer ?? {});
  render();
}

function render() {
  const { phase, answer, failure } = state;
  const isStale = phase === "answered" && state.question !== question();
  byId("main").dataset.phase = isStale ? "stale" : phase;
  byId("results").ariaBusy = phase === "pending";
  byId("status").textContent = statusText(isStale);
  byId("error").textContent = failure ? asSentence(failure.message) : "";
  byId("retry").hidden = !failure?.canRetry;
  byId("headlines").hidden = !answer?.candidates.length;
  for (const button of byId("headlines").querySelectorAll("button")) button.disabled = isStale;
  slider.value = length.value || slider.max; // its far end stands for no limit
  slider.ariaValueText = length.value ? `at most ${length.value} characters` : "any length";
}

function statusText(isStale) {
  const { phase, answer, isSlow } = state;
  if (isStale) return "Out of date: the article or the options have changed. Write headlines again.";
  if (phase === "pending") return isSlow ? "Still writing. The server is slow…" : "Writing…";
  if (phase === "answered" && !answer.candidates.length) {
    return ["No headline was found.", ...answer.warnings.map(({ text }) => text)].join(" ");
  }
  return phase === "empty" ? "Give an article and choose Write headlines." : "";
}

function asSentence(message) {
  const text = message.replace(FIELD, (_, field) => FIELD_NAMES[field]);
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

async function write({ reveal = false, timeout = TIMEOUT_MS } = {}) {
  clearTimeout(timer);
  if (!article.value.trim()) return show({ phase: "empty" });
  const [request, asked] = [new AbortController(), question()];
  // Only the latest request may change the state.
  const ifCurrent = (action) => state.request === request && action();
  const settle = (next) =>
    ifCurrent(() => {
      show({ question: asked, ...next });
      if (next.failure?.status === 401) askForToken();
      else if (reveal) revealResults();
      showModel();
    });
  const fail = (failure) => settle({ phase: "failed", failure });
  const late = `the server did not answer within ${timeout / 1000} seconds`;

  show({ phase: "pending", question: asked, request });
  if (reveal) revealResults();
  setTimeout(ifCurrent, SLOW_MS, () => show({ ...state, isSlow: true }));
  setTimeout(fail, timeout, new Failure(late, { canRetry: true, nextTimeout: 2 * timeout }));
  await ask(JSON.parse(asked), request.signal).then(
    (answer) => settle({ phase: "answered", answer }),
    fail,
  );
}

async function ask(fields, signal, attribution = true) {
  if (!length.validity.valid) {
    throw new Failure("the length must be a whole number from 1 to 1,000,000, or left empty");
  }
  if (!token.validity.valid) throw new Failure("the token may hold only ASCII, without spaces");
  const headers = new Headers({ "Content-Type": "application/json" });
  if (token.value.trim()) headers.set("Authorization", `Bearer ${token.value.trim()}`);
  const body = JSON.stringify({ ...fields, candidates: CANDIDATES, sentences: true, attribution });
  const response = await fetch("v1/headlines", { method: "POST", headers, body, signal }).catch(() => {
    throw new Failure("the server cannot be reached", { canRetry: true });
  });
  const { status } = response;
  const { candidates, warnings, sentences, detail } = await response.json().catch(() => ({}));
  if (candidates) {
    return { candidates: candidates[0], warnings: warnings[0], sentences: sentences?.[0], language };
  }
  if (attribution && /no attention weights/.test(detail)) return ask(fields, signal, false);
  const cause = typeof detail === "string" && detail;
  const canRetry = !cause || [408, 429].includes(status) || status >= 500;
  throw new Failure(cause || `the server answered with status ${status}`, { status, canRetry });
}

function askForToken() {
  byId("token-field").hidden = false;
  token.focus();
}

// On a phone the results lie below the form. If they are taller than the screen, their top shows.
function revealResults() {
  const results = byId("results");
  results.scrollIntoView({ block: results.offsetHeight > innerHeight ? "start" : "nearest" });
}

async function showModel() {
  const health = await fetch("healthz").then((response) => response.json()).catch(() => null);
  if (!health?.status) return;
  language = article.lang = health.language ?? language;
  const name = language === "und" ? "Model" : `${LANGUAGE_NAMES.of(language)} model`;
  const parts = [health.language ? name : "No model", health.version && `version ${health.version}`];
  const problem = health.problem ? ` (${health.problem})` : "";
  byId("model").textContent = parts.filter(Boolean).join(", ") + problem;
}

function onEdit({ target, inputType }) {
  clearTimeout(timer);
  if (target === slider) length.value = slider.value === slider.max ? "" : slider.value;
  const isOver = state.phase !== "answered" && state.question !== question();
  show(isOver || !article.value.trim() ? { phase: "empty" } : state);
  // What is typed waits to be sent, since half a word or number is not yet meant.
  const isPaste = target === article && inputType === "insertFromPaste";
  if (isPaste || target === slider || target === byId("case")) timer = setTimeout(write, PAUSE_MS);
}

form.addEventListener("input", onEdit);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (article.value.trim()) write({ reveal: true });
  else article.focus();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
byId("retry").addEventListener("click", () => {
  write({ reveal: true, timeout: state.failure.nextTimeout });
});
addEventListener("pageshow", render); // by then the browser has restored the form
render();
showModel();

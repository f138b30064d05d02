"use strict";
// The page is whole without this: it adds the filters, the CSV file and the maps' pointer.

const byId = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const isFramed = window.self !== window.top; // as in the Kubeflow UI, whose frame is sandboxed

// One spelling for what is typed and what is written, whatever their case, accents and quotes.
const folded = (text) =>
  text
    .replace(/[‘’‚‛ʼ`´]/g, "'")
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\u00ad\u200b-\u200f]/g, "")
    .normalize("NFC")
    .toLowerCase()
    .replace(/[“”„‟«»「」]/g, '"')
    .replace(/[‐-―−]/g, "-")
    .replace(/\s+/g, " ");

// Words, and phrases in double or single quotes. An apostrophe inside a word opens none.
function terms(query) {
  const parts = folded(query).matchAll(/"([^"]*)"?|'((?:[^']|'(?=\p{L}))+)'(?!\p{L})|([^ "]+)/gu);
  return [...parts].map((part) => (part[1] ?? part[2] ?? part[3]).trim()).filter(Boolean);
}

// A phrase may run across a quotation mark of the text, since it cannot hold one itself.
const searchable = (elements) =>
  elements.map((element) => folded(element.textContent).replaceAll('"', "")).join("\n");

const examples = all(".example").map((element) => ({
  element,
  group: element.parentElement,
  listing: element.closest(".listing"),
  text: searchable(all(".article, .old", element)),
  headlines: all("[data-system]", element).map((part) => ({
    part,
    system: part.dataset.system,
    errors: part.dataset.errors.split(" "),
    score: Number(part.dataset.score),
    support: Number(part.dataset.support),
    text: searchable(all(".text", part)),
  })),
}));
const groups = all(".listing details").map((element) => ({ element, wasOpen: element.open }));
const controls = all("#filters input, #filters select");
const readState = () => Object.fromEntries(controls.map((control) => [control.id, control.value]));

// All that the list shows follows from the controls, whatever it showed before.
function render() {
  const { query, set, system, category, error, order } = readState();
  const wanted = terms(query);
  for (const { element, listing, text, headlines } of examples) {
    for (const headline of headlines) {
      headline.part.hidden = Boolean(system) && headline.system !== system;
    }
    const shown = headlines.filter((headline) => !headline.part.hidden);
    const has = (term) => text.includes(term) || shown.some((one) => one.text.includes(term));
    element.hidden = !(
      (!set || listing.dataset.set === set) &&
      (!category || element.dataset.category === category) &&
      (!error || shown.some((headline) => headline.errors.includes(error))) &&
      wanted.every(has)
    );
  }
  arrange(order, system || byId("order").dataset.default);
  for (const { element, wasOpen } of groups) {
    const count = matching(element).length;
    element.hidden = !count;
    element.open = Boolean(wanted.length || category || error) || wasOpen;
    element.querySelector("summary small").textContent = count;
    element.querySelector(".entries").scrollTop = 0;
  }
  for (const listing of all(".listing")) listing.hidden = !matching(listing).length;
  const count = matching().length;
  byId("matches").textContent = `${count} of ${examples.length} listed examples`;
  byId("download").disabled = !count;
}

// Sorted, each set's examples stand in one list. Otherwise they stand in their groups.
let arrangement = "";
function arrange(order, system) {
  if (arrangement === (order && `${order} ${system}`)) return;
  arrangement = order && `${order} ${system}`;
  if (!order) {
    for (const { element, group } of examples) group.append(element);
    return;
  }
  const [measure, direction] = order.split("-");
  const value = (example) => example.headlines.find((one) => one.system === system)[measure];
  const sign = direction === "rising" ? 1 : -1;
  for (const { element, listing } of [...examples].sort((a, b) => sign * (value(a) - value(b)))) {
    listing.querySelector(".sorted .entries").append(element);
  }
  const label = all("#system option").find((option) => option.value === system).textContent;
  for (const title of all(".sorted summary span")) {
    title.textContent = `${label}: ${byId("order").selectedOptions[0].textContent.toLowerCase()}`;
  }
}

function matching(parent = document) {
  return all(".example:not([hidden])", parent);
}

// Each entry of the history keeps its own filters. The browser would restore the controls after
// this script has run, and tell it nothing, so `autocomplete` is off for them.
function remember() {
  try {
    history.replaceState(readState(), "");
  } catch {
    // Safari limits how often a page may do this.
  }
}

function restore() {
  for (const control of history.state ? controls : []) {
    control.value = history.state[control.id] ?? "";
    if (control.selectedIndex < 0) control.value = ""; // a later run has replaced the page
  }
  remember();
  render();
}

// The columns of `nhg review --export`.
function download() {
  const { formula, toFill } = byId("download").dataset;
  const texts = (selector, example) => all(selector, example).map((part) => part.textContent);
  const chosen = matching();
  const most = Math.max(...chosen.map((example) => texts(".old", example).length));
  const old = Array.from({ length: most }, (_, n) => `reference ${n + 1}`);
  const header = ["id", "line", "article", ...old, "estimated category", ...toFill.split(",")];
  const rows = chosen.map((example) => [
    example.dataset.id,
    example.dataset.line,
    ...texts(".article", example),
    ...old.map((_, n) => texts(".old", example)[n]),
    ...texts(".estimate", example),
  ]);
  const isFormula = new RegExp(formula);
  const cell = (text = "") => `"${isFormula.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  const lines = [header, ...rows].map((row) => header.map((_, n) => cell(row[n])).join(",") + "\r\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "sample.csv";
  link.click();
}

byId("filters").hidden = false;
byId("filters").addEventListener("input", () => {
  remember();
  render();
});
// A link within the page leaves the list as it is, with any group that was opened.
window.addEventListener("popstate", () => {
  const isSame = controls.every(({ id, value }) => (history.state?.[id] ?? value) === value);
  return isSame ? remember() : restore();
});
byId("download").addEventListener("click", download);
byId("download").hidden = isFramed; // the sandbox blocks downloads
restore();

// In a frame, a link to a heading would load the surrounding page in place of this one.
for (const link of isFramed ? all('a[href^="#"]') : []) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    byId(link.getAttribute("href").slice(1)).scrollIntoView();
  });
}

for (const word of all(".map [data-weights]")) {
  const sources = all(".read span", word.closest(".map"));
  const weights = word.dataset.weights.split(" ");
  const show = () => sources.forEach((source, n) => source.style.setProperty("--one", weights[n]));
  const clear = () => sources.forEach((source) => source.style.removeProperty("--one"));
  for (const type of ["pointerenter", "focus"]) word.addEventListener(type, show);
  for (const type of ["pointerleave", "blur"]) word.addEventListener(type, clear);
  byId("map-hint").hidden = false;
}

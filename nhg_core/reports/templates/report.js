"use strict";
// The page is whole without this: it adds the search, the CSV file and the maps' pointer.

const byId = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const folded = (text) => text.normalize("NFKC").toLowerCase();

const examples = all(".example").map((element) => ({
  element,
  set: element.closest(".listing").dataset.set,
  text: folded(all(".text", element).map((part) => part.textContent).join("\n")),
}));
const groups = all(".listing details").map((element) => ({ element, wasOpen: element.open }));

function filter() {
  const words = folded(byId("query").value).split(/\s+/).filter(Boolean);
  const [set, category, error] = ["set", "category", "error"].map((id) => byId(id).value);
  for (const example of examples) {
    const data = example.element.dataset;
    example.element.hidden = !(
      (!set || example.set === set) &&
      (!category || data.category === category) &&
      (!error || data.errors.split(" ").includes(error)) &&
      words.every((word) => example.text.includes(word))
    );
  }
  for (const { element, wasOpen } of groups) {
    const count = matching(element).length;
    element.hidden = !count;
    element.open = Boolean(words.length || category || error) || wasOpen;
    element.querySelector("summary small").textContent = count;
  }
  for (const listing of all(".listing")) listing.hidden = !matching(listing).length;
  const count = matching().length;
  byId("matches").textContent = `${count} of ${examples.length} listed examples`;
  byId("download").disabled = !count;
}

function matching(parent = document) {
  return all(".example:not([hidden])", parent);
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
byId("filters").addEventListener("input", filter);
byId("download").addEventListener("click", download);
// The Kubeflow UI shows the page in a sandboxed frame, which blocks downloads.
byId("download").hidden = window.self !== window.top;
filter();

for (const word of all(".map [data-weights]")) {
  const sources = all(".read span", word.closest(".map"));
  const weights = word.dataset.weights.split(" ");
  const show = () => sources.forEach((source, n) => source.style.setProperty("--one", weights[n]));
  const clear = () => sources.forEach((source) => source.style.removeProperty("--one"));
  for (const type of ["pointerenter", "focus"]) word.addEventListener(type, show);
  for (const type of ["pointerleave", "blur"]) word.addEventListener(type, clear);
  byId("map-hint").hidden = false;
}

"use strict";

const [form, list, unfold, clear, unknown, none] = ["filters", "rules", "unfold", "clear", "unknown", "none"]
  .map((id) => document.getElementById(id));
const { words, family, verdict, trait } = form.elements;
const fields = [words, family, verdict, trait];
const bare = (name) => name.toLowerCase().replace(/[\s_-]/g, ""); // LayerNorm is layer_norm
const rules = [...list.querySelectorAll(".rule")].map((element) => ({
  element,
  name: element.querySelector("h2").textContent,
  hash: new URL(`#${element.id}`, location).hash,
  text: [...element.querySelectorAll(":scope > summary > *, .signature, .written")]
    .map((part) => part.textContent.toLowerCase())
    .join(" "),
}));
const shown = () => [...list.querySelectorAll(".rule:not([hidden])")];
const addressed = () => rules.find((rule) => rule.hash === location.hash)?.element;
const filters = () => fields.map((field) => field.value);

// Searching and filtering

const NOT_PROVED = /\b(not\s+|un)prove[dn]\b/i;

/** Lower for a better match, and -1 for none. */
function rank({ element: { dataset }, name, text }) {
  const query = words.value.replace(NOT_PROVED, "").trim();
  const isWanted =
    !(NOT_PROVED.test(words.value) && dataset.verdict.startsWith("proved")) &&
    ["", dataset.family].includes(family.value) &&
    ["", dataset.verdict].includes(verdict.value) &&
    ["", ...dataset.traits.split(",")].includes(trait.value);
  if (!isWanted) return -1;
  return [
    name === query,
    bare(name) === bare(query),
    bare(name).startsWith(bare(query)),
    bare(name).includes(bare(query)),
    query.toLowerCase().split(/\s+/).every((word) => text.includes(word)),
  ].indexOf(true);
}

function filter(values) {
  if (values) fields.forEach((field, i) => (field.value = values[i] ?? ""));
  const ranks = new Map(rules.map((rule) => [rule.element, rank(rule)]));
  ranks.forEach((place, element) => (element.hidden = place < 0));
  const before = shown();
  const after = [...ranks.keys()].filter((x) => !x.hidden).sort((a, b) => ranks.get(a) - ranks.get(b));
  if (after.some((element, i) => element !== before[i])) list.prepend(...after);
  form.querySelector("output").value = `${after.length} of ${rules.length}`;
  none.hidden = after.length > 0;
  unknown.hidden = true;
  clear.disabled = !filters().some(Boolean);
  label();
}

function label() {
  unfold.textContent = shown().some((element) => !element.open) ? "Open all" : "Close all";
}

/** The reader has changed the filters, so the first match comes into view. */
function refilter(values) {
  filter(values);
  // A rule's entry keeps the filters under which it was opened, so that Back finds it there.
  if (!addressed()) history.replaceState(filters(), "");
  const { top } = list.getBoundingClientRect();
  if (top < form.offsetHeight || top > innerHeight * 0.7) list.scrollIntoView();
}

form.addEventListener("input", () => refilter());
for (const choice of [family, verdict, trait]) choice.addEventListener("change", () => refilter());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [first] = shown();
  if (first) {
    remember(first);
    reveal(first);
  }
});
clear.addEventListener("click", () => {
  refilter([]);
  words.focus({ preventScroll: true });
});
for (const button of document.querySelectorAll("#summary button")) {
  button.addEventListener("click", () => refilter(["", button.dataset.family, button.dataset.verdict]));
}
unfold.addEventListener("click", () => {
  const open = shown().some((element) => !element.open);
  shown().forEach((element) => (element.open = open));
  label();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== words && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    words.focus();
    words.select();
  }
});

// The address and the history

function remember(element) {
  history[element === addressed() ? "replaceState" : "pushState"](filters(), "", `#${element.id}`);
  history.scrollRestoration = "manual";
  unknown.hidden = true;
}

function reveal(element) {
  element.open = true;
  element.firstElementChild.focus({ preventScroll: true });
  element.scrollIntoView();
  label();
}

/** After a load, a link, Back or Forward. Only an entry that was visited before has a state. */
function arrive() {
  const element = addressed();
  filter(history.state);
  if (element?.hidden) filter([]);
  history.replaceState(filters(), "");
  history.scrollRestoration = element ? "manual" : "auto";
  if (element) {
    reveal(element);
  } else if (location.hash.startsWith("#rule-")) {
    const name = new URLSearchParams(location.hash.replace("#rule-", "name=")).get("name");
    unknown.textContent = `There is no rule named “${name}” on this page.`;
    unknown.hidden = false;
    measure();
    list.scrollIntoView();
  }
}

list.addEventListener("click", ({ target }) => {
  const row = target.closest(".rule > summary");
  if (row && !row.parentElement.open) remember(row.parentElement);
  row?.scrollIntoView({ block: "nearest" });
  if (target.closest("a")?.hash === location.hash) arrive(); // the address will not change
  setTimeout(label);
});
addEventListener("popstate", arrive);
addEventListener("load", arrive);

// Whatever is scrolled to stops below the bar, however many lines that takes.

function measure() {
  document.body.style.setProperty("--bar", `${form.offsetHeight}px`);
}

list.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest" });
});
new ResizeObserver(measure).observe(form);
form.hidden = false;
measure();

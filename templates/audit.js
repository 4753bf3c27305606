"use strict";

const form = document.getElementById("filters");
const unfold = document.getElementById("unfold");
const { words, family, verdict, trait } = form.elements;
const rules = [...document.querySelectorAll(".rule")].map((element) => ({
  element,
  text: [...element.querySelectorAll(":scope > summary > *, .signature, .written")]
    .map((part) => part.textContent.toLowerCase())
    .join(" "),
}));
const shown = () => rules.map((rule) => rule.element).filter((element) => !element.hidden);

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const { element, text } of rules) {
    element.hidden = !(
      wanted.every((word) => text.includes(word)) &&
      ["", element.dataset.family].includes(family.value) &&
      ["", element.dataset.verdict].includes(verdict.value) &&
      ["", ...element.dataset.traits.split(",")].includes(trait.value)
    );
  }
  form.querySelector("output").value = `${shown().length} of ${rules.length}`;
  document.getElementById("none").hidden = shown().length > 0;
  label();
}

function label() {
  unfold.textContent = shown().some((element) => !element.open) ? "Open all" : "Close all";
}

function reveal() {
  const target = document.querySelector(".rule:target");
  if (target) {
    form.reset();
    target.open = true;
    filter();
    target.scrollIntoView();
  }
}

form.addEventListener("input", filter);
form.addEventListener("change", filter);
form.addEventListener("submit", (event) => event.preventDefault());
unfold.addEventListener("click", () => {
  const open = shown().some((element) => !element.open);
  shown().forEach((element) => (element.open = open));
  label();
});
for (const button of document.querySelectorAll("#summary button")) {
  button.addEventListener("click", () => {
    form.reset();
    family.value = button.dataset.family ?? "";
    verdict.value = button.dataset.verdict ?? "";
    filter();
  });
}
document.getElementById("rules").addEventListener("click", () => setTimeout(label));
addEventListener("hashchange", reveal);
addEventListener("load", reveal);

form.hidden = false;
filter();

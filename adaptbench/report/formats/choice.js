"use strict";

// The reader's choice of systems. Tables and charts follow it through `whenChosen`.

const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);
const choice = document.querySelector("#choice");
const labelsOf = new Map(Object.entries(dataOf(choice)));
const followers = [];
const whenChosen = (follow) => followers.push(follow);
let leftOut = new Set();
const isShown = (system) => !leftOut.has(system);

function applyChoice() {
  const ticked = new FormData(choice);
  const nothingTicked = [...ticked].length === 0;
  // A system needs a tick on each of its axes that has any. Ticks on others' axes alone leave it out.
  const isKept = (labels) => {
    const asked = Object.entries(labels).filter(([axis]) => ticked.has(axis));
    return nothingTicked || (asked.length && asked.every(([axis, own]) => ticked.getAll(axis).includes(own)));
  };
  leftOut = new Set([...labelsOf].filter(([, labels]) => !isKept(labels)).map(([system]) => system));
  choice.querySelector("button").hidden = nothingTicked;
  choice.querySelector("output").textContent = nothingTicked
    ? "Tick labels to keep only those systems in the tables and charts."
    : `${labelsOf.size - leftOut.size} of ${labelsOf.size} systems are shown. Ranks and ties are among all.`;
  for (const follow of followers) follow();
}

choice.addEventListener("change", applyChoice);
choice.addEventListener("reset", () => setTimeout(applyChoice));
// After Back or a reload, the browser puts the ticks back without a change event.
addEventListener("pageshow", () => setTimeout(applyChoice));

function save(name, type, text) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([text], { type: `${type};charset=utf-8` }));
  link.click();
}

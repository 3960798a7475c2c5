"use strict";

const bySystem = [...document.querySelectorAll("[data-system]")];
const names = new Set([...document.querySelectorAll("tr[data-system]")].map((row) => row.dataset.system));
const alphabet = new Intl.Collator("en", { numeric: true });

// Sorting. Rows without a figure stay last in both directions.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
    const numbers = cells.filter((cell) => cell.dataset.order);
    const texts = cells.filter((cell) => !cell.dataset.order);
    numbers.sort((a, b) => direction * (a.dataset.order - b.dataset.order));
    texts.sort((a, b) => direction * alphabet.compare(a.textContent, b.textContent));
    body.append(...[...numbers, ...texts].map((cell) => cell.parentElement));
  });
}

// Filtering, of tables and figures alike. Every word must be in the name, and no -word may be.
const filter = document.querySelector(".filter");
filter.hidden = names.size < 2;
filter.addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/).filter((word) => word && word !== "-");
  const passes = (name) =>
    words.every((word) => name.toLowerCase().includes(word.replace(/^-/, "")) !== word.startsWith("-"));
  for (const element of bySystem) element.classList.toggle("filtered", !passes(element.dataset.system));
  document.body.classList.toggle("filtering", words.length > 0);
  filter.querySelector("output").value = words.length
    ? `${[...names].filter(passes).length} of ${names.size} systems, in every table and figure`
    : "";
});

// Pointing at a line, or at its name, picks it out in each panel.
for (const chart of document.querySelectorAll(".chart")) {
  const point = (name) => {
    chart.classList.toggle("pointing", name !== undefined);
    for (const trace of chart.querySelectorAll("g")) trace.classList.toggle("pointed", trace.dataset.system === name);
  };
  chart.addEventListener("pointerover", (event) => point(event.target.closest("[data-system]")?.dataset.system));
  chart.addEventListener("pointerleave", () => point(undefined));
}

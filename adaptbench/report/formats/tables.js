// Tables: sorting, following the choice of systems, saving and printing.

const PAPER_PIXELS = 680; // A4 or US Letter, within the margins
const alphabet = new Intl.Collator("en", { numeric: true });
const tables = [...document.querySelectorAll(".table:not(.prose) table")];

// Rows without a figure stay last in both directions.
function sortBy(heading) {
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
}

function pinLabels(table) {
  const labels = [...table.rows[0].querySelectorAll(".label")];
  const widths = labels.map((cell) => cell.offsetWidth);
  let left = 0;
  labels.forEach((cell, number) => {
    for (const row of table.rows) row.cells[cell.cellIndex].style.left = `${left}px`;
    left += widths[number];
  });
}

// Copies of the table that each fit the paper, with the labels and some of the other columns.
function cutForPaper(table) {
  const paper = Object.assign(document.createElement("div"), { className: "paper" });
  table.parentElement.after(paper);
  const whole = paper.appendChild(table.cloneNode(true));
  whole.style.width = "min-content";
  // Browsers leave buttons blank where they repeat a table's headings on the next page.
  for (const button of whole.querySelectorAll("button")) button.replaceWith(...button.childNodes);
  const cells = [...whole.rows[0].cells];
  const isLabel = cells.map((cell) => cell.classList.contains("label"));
  const widths = cells.map((cell) => cell.offsetWidth + 1);
  const room = PAPER_PIXELS - widths.reduce((sum, width, column) => sum + (isLabel[column] ? width : 0), 0);
  let parts = 0;
  let used = Infinity;
  const partOf = widths.map((width, column) => {
    if (isLabel[column]) return null;
    if (used + width > room) [parts, used] = [parts + 1, 0];
    used += width;
    return parts;
  });
  whole.remove();
  whole.style.width = "";
  for (let part = 1; part <= parts; part++) {
    for (const row of paper.appendChild(whole.cloneNode(true)).rows) {
      [...row.cells].forEach((cell, column) => isLabel[column] || partOf[column] === part || cell.remove());
    }
  }
}

for (const table of tables) {
  const figure = table.closest("figure");
  for (const heading of table.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
  for (const button of figure.querySelectorAll(".save button")) {
    button.addEventListener("click", () => {
      const data = dataOf(figure);
      const lines = data[button.value].filter(([system]) => isShown(system)).map(([, text]) => `${text}\n`);
      save(`${data.name}.${button.value}`, "text/plain", lines.join(""));
    });
  }
  new ResizeObserver(() => pinLabels(table)).observe(table);
}

whenChosen(() => {
  for (const row of document.querySelectorAll("tr[data-system]")) row.hidden = !isShown(row.dataset.system);
});
const removePaper = () => document.querySelectorAll(".paper").forEach((paper) => paper.remove());
addEventListener("beforeprint", () => {
  removePaper();
  tables.forEach(cutForPaper);
});
addEventListener("afterprint", removePaper);

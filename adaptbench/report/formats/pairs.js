// Two systems against each other. Every test was made beforehand; this only looks one up.

for (const figure of document.querySelectorAll(".pair")) {
  const { systems, figures, tests, verdicts } = dataOf(figure);
  const menus = [...figure.querySelectorAll("select")];

  function show() {
    const [a, b] = menus.map((menu) => menu.selectedIndex).sort((one, other) => one - other);
    const answer = figure.querySelector("output");
    figure.querySelector("table").hidden = a === b;
    if (a === b) {
      answer.textContent = "Choose two different systems.";
      return;
    }
    const [A, B] = [`${systems[a]} (A)`, `${systems[b]} (B)`];
    answer.textContent = {
      1: `${A} is better than ${B} by more than chance.`,
      0: `The difference between ${A} and ${B} may be chance.`,
      [-1]: `${B} is better than ${A} by more than chance.`,
    }[verdicts[a][b - a - 1]];
    [...figure.querySelector("tbody").rows].forEach((row, place) => {
      const texts = [figures[a][place], figures[b][place], ...tests[a][b - a - 1][place]];
      texts.forEach((text, column) => (row.cells[column + 1].textContent = text));
    });
  }

  for (const menu of menus) menu.append(...systems.map((system) => new Option(system)));
  figure.addEventListener("change", show);
  whenChosen(() => {
    const shown = systems.filter(isShown);
    menus.forEach((menu, number) => (menu.selectedIndex = systems.indexOf(shown.length > 1 ? shown[number] : systems[number])));
    show();
  });
}

"use strict";
// Fits tables to a phone or to paper, prints every folded part, and keeps the reader's place.
(() => {
  const root = document.documentElement;
  const COLUMN_REM = 6.8;

  // A table with too many columns becomes a block for each row, with each cell under its column's name.
  function fitTables() {
    const { fontSize } = getComputedStyle(root);
    const mostColumns = document.querySelector("main").clientWidth / (COLUMN_REM * parseFloat(fontSize));
    for (const table of document.querySelectorAll("table")) {
      const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
      if (table.classList.toggle("stacked", names.length > mostColumns)) labelCells(table, names);
    }
  }

  function labelCells(table, names) {
    for (const row of table.querySelectorAll("tbody tr")) {
      let column = 0;
      for (const cell of row.cells) {
        if (cell.colSpan === 1) cell.dataset.label = names[column];
        column += cell.colSpan;
      }
    }
  }

  let openedForPaper = [];
  addEventListener("beforeprint", () => {
    root.classList.add("paper");
    openedForPaper = [...document.querySelectorAll("details:not([open], .licence)")];
    for (const details of openedForPaper) details.open = true;
    fitTables();
    document.dispatchEvent(new Event("onpaper"));
  });
  addEventListener("afterprint", () => {
    root.classList.remove("paper");
    for (const details of openedForPaper) details.open = false;
    fitTables();
    document.dispatchEvent(new Event("onscreen"));
  });

  // Parts change height as they are drawn, so Back returns to the link that was followed, not to an offset.
  const links = [...document.querySelectorAll("a[href^='#']")];
  addEventListener("click", ({ target }) => {
    const link = target.closest("a[href^='#']");
    if (!link) return;
    history.scrollRestoration = "manual";
    history.replaceState({ link: links.indexOf(link), top: link.getBoundingClientRect().top }, "");
    unfold(document.getElementById(link.hash.slice(1))); // a link to the present address changes no hash
  });

  function unfold(target) {
    for (let part = target?.closest("details"); part; part = part.parentElement.closest("details")) {
      part.open = true;
    }
  }

  function arrive() {
    const left = history.state;
    const target = left ? links[left.link] : document.getElementById(location.hash.slice(1));
    unfold(target);
    target?.scrollIntoView();
    if (!left) return;
    scrollBy(0, target.getBoundingClientRect().top - left.top);
    target.focus({ preventScroll: true });
  }

  addEventListener("hashchange", arrive);
  addEventListener("resize", fitTables);
  fitTables();
  arrive();
})();

"use strict";
// Fits tables to a phone or to paper, and keeps the reader's place.
(() => {
  const root = document.documentElement;
  const COLUMN_REM = 6.8;
  const PHONE_REM = 26;

  // A table with too many columns becomes a block for each row, with each cell under its column's name.
  function fitTables() {
    const rem = parseFloat(getComputedStyle(root).fontSize);
    const main = document.querySelector("main");
    const tables = [...document.querySelectorAll("table")];
    const widths = tables.map((table) => (table.closest(".sweep") ?? main).clientWidth);
    tables.forEach((table, place) => {
      const names = [...table.tHead.rows[0].cells].map((cell) => [...cell.childNodes].map((node) => node.textContent).join(", "));
      const needed = names.length * (table.dataset.columnRem ?? COLUMN_REM) * rem;
      const isNarrow = widths[place] < PHONE_REM * rem && names.length > 2;
      if (table.classList.toggle("stacked", isNarrow || needed > widths[place])) labelCells(table, names);
    });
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

  addEventListener("beforeprint", () => {
    root.classList.add("paper");
    fitTables();
    document.dispatchEvent(new Event("onpaper"));
  });
  addEventListener("afterprint", () => {
    root.classList.remove("paper");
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

  // A reload returns to the part that was at the top, with the same parts unfolded.
  const folds = [...document.querySelectorAll("details")];
  const landmarks = [...document.querySelectorAll("#first-screen, h2, h3:not(.scenario *), .scenario")];
  addEventListener("beforeunload", () => {
    const tops = landmarks.map((part) => part.getBoundingClientRect().top);
    const landmark = Math.max(0, tops.findLastIndex((top) => top <= 1));
    const open = folds.flatMap((part, place) => (part.open ? [place] : []));
    history.scrollRestoration = "manual";
    history.replaceState({ landmark, top: tops[landmark], open }, "");
  });

  function arrive() {
    const left = history.state;
    if (left?.open) return returnTo(left);
    const target = left ? links[left.link] : document.getElementById(location.hash.slice(1));
    unfold(target);
    target?.scrollIntoView();
    if (!left) return;
    scrollBy(0, target.getBoundingClientRect().top - left.top);
    target.focus({ preventScroll: true });
  }

  function returnTo({ landmark, top, open }) {
    for (const place of open) folds[place]?.setAttribute("open", "");
    landmarks[landmark]?.scrollIntoView();
    scrollBy(0, (landmarks[landmark]?.getBoundingClientRect().top ?? top) - top);
  }

  addEventListener("hashchange", arrive);
  addEventListener("resize", fitTables);
  fitTables();
  arrive();
})();

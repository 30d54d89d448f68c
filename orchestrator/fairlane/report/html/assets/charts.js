"use strict";
// Draws each figure from its kind's specification (charts.py) and the data beside it.
(() => {
  const root = document.documentElement;
  const json = (element) => JSON.parse(element.textContent);
  const page = json(document.getElementById("page-data"));
  const figures = [...document.querySelectorAll("figure[data-kind]")];
  const SHAPES = [
    "circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right", "triangle-left",
  ];
  // The ticks in each power of ten, by the widest span of an axis that they suit.
  const LOG_STEPS = [
    [2.5, [1, 1.1, 1.25, 1.5, 2, 2.5, 4, 5, 6.5, 8, 9]],
    [8, [1, 1.5, 2, 3, 5, 7]],
    [300, [1, 2, 5]],
    [Infinity, [1]],
  ];
  const PALETTE_SIZE = 8;
  const PAPER_WIDTH = 680;
  const LETTER_WIDTH = 7;
  const LINE_HEIGHT = 13;
  const drawnAs = new Map();
  const views = new Map();

  const css = (name) => getComputedStyle(root).getPropertyValue(name).trim();
  const longest = (texts) => texts.reduce((most, text) => Math.max(most, text.length), 0);
  const textWidth = (texts) => longest(texts) * LETTER_WIDTH;
  const labelWidth = (width) => Math.min(240, width * 0.4);

  // As lines, which Vega stacks. It would cut a long name short, and two names could then read the same.
  function wrapped(text, width) {
    const most = Math.floor(width / LETTER_WIDTH);
    return text.match(new RegExp(`.{1,${most}}$|.{${most >> 1},${most - 1}}[-_/ ]|.{1,${most}}`, "gsu")) ?? [""];
  }

  // A chart with no clients in it is coloured by thread role.
  function theme(width, clients) {
    const legendNames = clients.length ? clients.map((c) => page.clients[c]) : page.roles;
    const colours = clients.length ? clients.map((c) => `client-${c % PALETTE_SIZE}`) : page.roles;
    const [ink, muted, line] = ["--ink", "--muted", "--line"].map(css);
    return {
      background: css("--paper"),
      font: css("--sans"),
      range: {
        category: colours.map((name) => css(`--${name}`)),
        // Past the palette, colours repeat with other shapes.
        symbol: clients.map((c) => SHAPES[(c + Math.floor(c / PALETTE_SIZE)) % SHAPES.length]),
      },
      view: { stroke: null },
      text: { color: ink, fontSize: 12 },
      title: { color: ink, subtitleColor: muted, anchor: "start", limit: width, offset: 12 },
      axis: {
        labelColor: muted, titleColor: muted, gridColor: line, domainColor: line, tickColor: line,
        labelFontSize: 11.5, titleFontSize: 11.5, titleFontWeight: 400, labelPadding: 5,
      },
      axisYDiscrete: { labelColor: ink, labelFontSize: 12, labelLimit: 0, labelLineHeight: LINE_HEIGHT },
      legend: {
        orient: "bottom", labelColor: ink, labelFontSize: 12, symbolOpacity: 1, offset: 10, labelLimit: 0,
        rowPadding: 4, columnPadding: 14,
        columns: Math.max(1, Math.floor((width - 70) / (Math.min(labelWidth(width), textWidth(legendNames)) + 28))),
      },
    };
  }

  function logTicks(low, high) {
    const span = high / low;
    const [, steps] = LOG_STEPS.find(([widest]) => span < widest);
    const powers = Array.from({ length: 20 }, (_, index) => index - 7);
    const ticks = powers.flatMap((power) => steps.map((step) => Number(`${step}e${power}`)));
    return ticks.filter((tick) => tick >= low && tick <= high);
  }

  function logAxis(values, leastSpan = 3) {
    const positive = values.filter((value) => value > 0).sort((a, b) => a - b);
    const [low, high] = [positive[0] ?? 1, positive.at(-1) ?? 1];
    // A least span, so that a steady figure looks steady.
    const room = Math.max(leastSpan ** (1 / 6), Math.sqrt(leastSpan / (high / low)));
    return { extent: [low / room, high * room], ticks: logTicks(low / room, high * room) };
  }

  // A heading for each baseline, then a row for each ratio that the filters let through.
  function ratioRows(chart, chosen, width) {
    const rows = [];
    const labels = [];
    let lastHeading = null;
    for (const ratio of chart.data.rows) {
      const wanted =
        ratio.across === chosen.across &&
        (chosen.metric ? ratio.metric === chosen.metric : ratio.headline) &&
        (!chosen.kind || ratio.kind === chosen.kind) &&
        (!chosen.client || [ratio.c, ratio.baseline].includes(Number(chosen.client)));
      if (!wanted) continue;
      if (ratio.heading !== lastHeading) rows.push({ i: labels.push("") - 1, heading: ratio.heading });
      lastHeading = ratio.heading;
      const tip = [`${ratio.label}, ${ratio.heading}`, ratio.text, ratio.verdict, ...ratio.flags].join(" · ");
      const figures = width < 600 ? ratio.text.split(" ")[0] : ratio.text;
      const note = `${figures} ${ratio.verdict}${ratio.flags.length ? "*" : ""}`;
      rows.push({ ...ratio, i: labels.push(ratio.label) - 1, heading: null, tip, note });
    }
    const ratios = rows.filter((row) => row.ratio);
    const least = (field) => ratios.reduce((low, row) => Math.min(low, row[field] ?? row.ratio), 0.9);
    const most = (field) => ratios.reduce((high, row) => Math.max(high, row[field] ?? row.ratio), 1.1);
    // One wild interval must not squeeze all the others; it runs to the edge instead.
    const extent = [
      Math.max(least("low"), least("ratio") / 3) / 1.05,
      Math.min(most("high"), most("ratio") * 3) * 1.05,
    ];
    const ticks = logTicks(...extent);
    const gutter = Math.min(labelWidth(width), textWidth(labels));
    const given = { extent, ticks, gutter, fullWidth: width - 20 };
    return { ...chart, data: { rows, parity: [{ ratio: 1 }] }, labels, given };
  }

  function roundRows(chart, chosen) {
    const rows = chart.data.rows
      .filter((row) => (chosen.round ? row.round === Number(chosen.round) : row.middle))
      .filter((row) => !chosen.client || row.c === Number(chosen.client));
    const end = Math.max(0, ...rows.map((row) => row.end));
    return { ...chart, data: { rows, window: [{ start: 0, end }] } };
  }

  function choices(figure) {
    return Object.fromEntries([...figure.querySelectorAll("select")].map((box) => [box.name, box.value]));
  }

  // The specification with its data, or null when the filters leave nothing to draw.
  function specOf(figure, width) {
    const kind = figure.dataset.kind;
    const filter = { ratios: ratioRows, rate: roundRows, p99: roundRows }[kind] ?? ((chart) => chart);
    const chart = filter(json(figure.querySelector("script")), choices(figure), width);
    const rows = chart.data.rows ?? chart.data.medians;
    if (!rows.length) return null;
    const clients = [...new Set(rows.map((row) => row.c))].filter(Number.isInteger).sort((a, b) => a - b);
    const labels = chart.labels ?? [];
    const [names, labelLines] = [page.clients, labels].map((all) => all.map((one) => wrapped(one, labelWidth(width))));
    const rowNames = labels.length ? labelLines : clients.map((c) => names[c]);
    const values = [...rows, ...(chart.data.limit ?? [])].flatMap((row) => row.y ?? [row.v, row.low, row.high]);
    const given = {
      names,
      clients,
      labels: labelLines,
      crowded: textWidth(labels) * labels.length > width - 80,
      roles: page.roles,
      ...logAxis(values, chart.leastSpan),
      ink: css("--ink"),
      muted: css("--muted"),
      paper: css("--paper"),
      ...chart.given,
    };
    const titles = new Map([["$x", chart.x], ["$y", chart.y]]);
    const spec = JSON.parse(JSON.stringify(page.specs[kind]), (_, value) => titles.get(value) ?? value);
    return {
      ...spec,
      width,
      height: spec.height ?? Math.max(spec.usermeta.rowHeight, longest(rowNames) * LINE_HEIGHT + 5) * rowNames.length,
      autosize: { type: "fit-x", contains: "padding" },
      padding: { left: 1, right: 6, top: 6, bottom: 2 },
      datasets: chart.data,
      params: Object.entries(given).map(([name, value]) => ({ name, value })),
      config: theme(width, clients),
    };
  }

  // `ast` interprets expressions, since the page's policy forbids eval. No actions: they link to the web.
  const embed = (element, spec) =>
    vegaEmbed(element, spec, { renderer: "svg", actions: false, ast: true, defaultStyle: false });

  async function draw(figure) {
    const plot = figure.querySelector(".plot");
    const onPaper = root.classList.contains("paper");
    const paperWidth = figure.classList.contains("wide") ? PAPER_WIDTH : PAPER_WIDTH / 1.6;
    const width = Math.floor(onPaper ? paperWidth : plot.clientWidth);
    const look = JSON.stringify([width, css("--paper"), choices(figure)]);
    if (!width || drawnAs.get(figure) === look) return;
    drawnAs.set(figure, look);
    try {
      const spec = specOf(figure, width);
      const holder = document.createElement("div");
      const view = spec && (await embed(holder, spec));
      if (drawnAs.get(figure) !== look) return view?.finalize(); // overtaken by a newer drawing
      views.get(figure)?.finalize();
      views.set(figure, view);
      plot.replaceChildren(view ? holder : "There are no figures for this choice.");
      figure.dataset.state = view ? "drawn" : "empty";
    } catch (error) {
      plot.textContent = "This chart could not be drawn. Its figures are in the tables.";
      figure.dataset.state = "failed";
      console.error(error);
    }
  }

  // A saved chart leaves its page behind, so it takes its heading and caption along.
  async function save(figure, format) {
    const spec = specOf(figure, 860);
    if (!spec) return;
    const text = [figure.dataset.subject, figure.querySelector("h4").textContent].filter(Boolean).join(": ");
    const picked = [...figure.querySelectorAll("select")].map((box) => box.selectedOptions[0].textContent);
    const caption = figure.querySelector("figcaption").textContent.match(/\S.{0,120}(?=\s|$)/g);
    const title = { text, subtitle: [...caption, picked.join(" · ")].filter(Boolean) };
    const result = await embed(document.createElement("div"), { ...spec, title, padding: 16 });
    const link = document.createElement("a");
    link.href = await result.view.toImageURL(format, format === "png" ? 2 : 1);
    link.download = `${text.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").slice(0, 80)}.${format}`;
    link.click();
    result.finalize();
  }

  const inView = new Set();
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
      refresh();
    },
    { rootMargin: "300px" },
  );
  function refresh() {
    inView.forEach(draw);
  }
  for (const figure of figures) {
    watcher.observe(figure);
    figure.addEventListener("change", () => draw(figure));
    for (const button of figure.querySelectorAll("button")) {
      button.addEventListener("click", () => save(figure, button.value));
    }
  }
  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(refresh, 150);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
  document.addEventListener("toggle", refresh, true);

  // page.js has set the page's class by the time that these arrive.
  document.addEventListener("onpaper", () => figures.filter((each) => !each.closest("details:not([open])")).forEach(draw));
  document.addEventListener("onscreen", refresh);
  root.classList.add("scripted");
})();

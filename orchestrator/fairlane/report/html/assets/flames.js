"use strict";
// Draws each flame graph with Vega. A click zooms in on a frame, and the search box marks frames by name.
(() => {
  const ROW = 17;
  const LETTER = 6.3;
  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const us = (field, sign = "") => `format(datum.${field}, '${sign}.3~r') + ' µs'`;

  function specOf(rows, width) {
    const isDifference = "change" in rows[0];
    const shown = "min(scale('x', datum.start + datum.us), width) - max(scale('x', datum.start), 0)";
    const colour = isDifference ? "scale('change', datum.change / datum.us)" : "scale('name', datum.name)";
    return {
      width,
      height: ROW * (1 + Math.max(...rows.map((row) => row.depth))),
      autosize: "none",
      signals: [
        { name: "search", value: "" },
        {
          name: "zoom",
          value: [0, rows[0].us],
          on: [{ events: "@frames:click", update: "[datum.start, datum.start + datum.us]" }],
        },
      ],
      data: [{ name: "rows", values: rows }],
      scales: [
        { name: "x", domain: { signal: "zoom" }, range: "width", zero: false, clamp: true },
        { name: "change", domain: [-0.5, 0, 0.5], range: ["#8fb8e8", "#e6e3de", "#ee8f7f"], clamp: true },
        { name: "name", type: "ordinal", range: ["#f3cf8e", "#f0bd82", "#eedc9a", "#efb48f"] },
      ],
      marks: [
        {
          type: "rect",
          name: "frames",
          from: { data: "rows" },
          encode: {
            update: {
              x: { scale: "x", field: "start" },
              width: { signal: `max(0, ${shown} - 0.5)` },
              y: { signal: `datum.depth * ${ROW}` },
              height: { value: ROW - 1 },
              fill: { signal: `search && indexof(lower(datum.name), search) >= 0 ? '#d3a1f0' : ${colour}` },
              cursor: { value: "pointer" },
              description: { field: "name" },
              tooltip: { signal: `datum.name + ': ' + ${us("us")}${isDifference ? ` + ', ' + ${us("change", "+")}` : ""}` },
            },
          },
        },
        {
          type: "text",
          from: { data: "rows" },
          interactive: false,
          encode: {
            update: {
              x: { scale: "x", field: "start", offset: 3 },
              y: { signal: `datum.depth * ${ROW} + 12` },
              text: { signal: `${shown} > ${4 * LETTER} ? datum.name : ''` },
              limit: { signal: `max(1, ${shown} - 5)` },
              fill: { value: "#1c1b19" },
              font: { value: css("--sans") },
              fontSize: { value: 11 },
            },
          },
        },
      ],
    };
  }

  for (const graph of document.querySelectorAll(".flames")) {
    const [plot, box] = [".plot", "input"].map((name) => graph.querySelector(name));
    let [drawn, drawnWidth] = [null, 0];
    const search = () => drawn?.view.signal("search", box.value.toLowerCase()).runAsync();
    box.addEventListener("input", search);
    new ResizeObserver(async () => {
      const width = Math.floor(plot.clientWidth);
      if (!width || width === drawnWidth) return;
      drawnWidth = width;
      const spec = specOf(JSON.parse(graph.querySelector("script").textContent), width);
      const holder = document.createElement("div");
      const options = { mode: "vega", renderer: "svg", actions: false, ast: true, defaultStyle: false };
      drawn?.finalize();
      drawn = await vegaEmbed(holder, spec, options);
      await search();
      plot.replaceChildren(holder);
      graph.dataset.state = "drawn";
    }).observe(plot);
  }
})();

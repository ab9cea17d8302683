// Turns a figure's rows into Plotly's traces and layout. Every axis is numeric, with our own tick
// labels, so that Plotly never reads a name as a date or a number.

const THEMES = {
  light: {
    paper: "#ffffff", ink: "#1b1f27", muted: "#5a6272", rule: "#e2e5ea", band: "#f6f7f9",
    series: ["#1f5fae", "#d55e00", "#00876c", "#a2509c", "#b58900", "#3a9fd1", "#7a5c3e", "#5a6272"],
    low: "#f2f6fc", high: "#174a8b", negative: "#a3400a",
  },
  dark: {
    paper: "#15171c", ink: "#e7e9ee", muted: "#a0a7b5", rule: "#30353f", band: "#1b1e24",
    series: ["#6aaaf5", "#f5924e", "#45c4a0", "#d991d3", "#e3c557", "#8fdcf0", "#c2a383", "#a0a7b5"],
    low: "#1c2533", high: "#93c2fa", negative: "#f5a66e",
  },
};
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];

/** Plotly reads some HTML in every label, and TeX between dollars. */
const literal = (text) => text.replace(/[&<>$%]/g, (c) => `&#${c.charCodeAt(0)};`);
const brief = (text) => literal(text.length > 52 ? `${text.slice(0, 25)}…${text.slice(-25)}` : text);

function points(value, signed, digits = 1) {
  return (signed && value > 0 ? "+" : "") + (100 * value).toFixed(digits).replace("-", "−");
}

function withInterval(figure, row) {
  const value = points(row[figure.value], figure.signed) + (figure.signed ? " points" : "%");
  if (row.ci_low == null) return value;
  return `${value}  [${points(row.ci_low, figure.signed)}, ${points(row.ci_high, figure.signed)}]`;
}

function labelOf(figure, row) {
  const words = figure.labels.map((column) =>
    column === "perturbed" ? row.perturbed && "perturbed" : (row[column] ?? figure.null));
  return distinct(words.filter(Boolean)).join(" · ");
}

function hoverText(figure, row) {
  const name = [labelOf(figure, row), row[figure.across]].filter((part) => typeof part === "string");
  const others = Object.keys(row)
    .filter((column) => typeof row[column] === "number")
    .filter((column) => ![figure.value, "ci_low", "ci_high"].includes(column))
    .map((column) => `${column} = ${Number(row[column].toFixed(4))}`);
  return [name.join(" · "), withInterval(figure, row), ...others].map(literal).join("<br>");
}

/** A model keeps its colour and shape in every figure. */
function markerOf(name, names, theme) {
  const place = (DATA.models.includes(name) ? DATA.models : names).indexOf(name);
  return {
    color: theme.series[place % theme.series.length],
    symbol: SYMBOLS[place % SYMBOLS.length],
    size: 9,
  };
}

/** Each trace's `customdata` holds its marks' rows, for a click to find. */
function dots(figure, rows, name, marker, y) {
  const value = (row) => row[figure.value];
  const reach = (end) => rows.map((row) => row[end] == null ? null : Math.abs(row[end] - value(row)));
  return {
    type: "scatter", mode: "markers", name: brief(name), marker, cliponaxis: false,
    x: rows.map(value), y: rows.map(y), customdata: rows,
    error_x: {
      array: reach("ci_high"), arrayminus: reach("ci_low"),
      color: marker.color, thickness: 1.6, width: 0,
    },
    hoverinfo: "text", hovertext: rows.map((row) => hoverText(figure, row)),
  };
}

const axisTitle = (text, theme) => ({ text, standoff: 10, font: { size: 12.5, color: theme.muted } });

function rateAxis(title, theme) {
  return {
    title: axisTitle(title, theme), range: [-0.015, 1.015], dtick: 0.2, tickformat: ".0%",
    gridcolor: theme.rule, zeroline: false, automargin: true, fixedrange: true,
  };
}

function changeAxis(figure, rows, theme) {
  const ends = rows.flatMap((row) => [row[figure.value], row.ci_low ?? 0, row.ci_high ?? 0]);
  const [low, high] = [Math.min(-0.01, ...ends), Math.max(0.01, ...ends)];
  const step = [1, 2, 5, 10, 25].find((size) => 100 * (high - low) <= 10 * size);
  const tickvals = Array.from({ length: 200 / step + 1 }, (_, i) => (i * step - 100) / 100);
  const margin = 0.03 * (high - low);
  return {
    ...rateAxis(`${figure.axis}, in percentage points`, theme), range: [low - margin, high + margin],
    tickmode: "array", tickvals, ticktext: tickvals.map((value) => points(value, true, 0)),
    zeroline: true, zerolinecolor: theme.muted,
  };
}

function labelAxis(labels, { downward = true, ...more } = {}) {
  const range = [-0.5, labels.length - 0.5];
  return {
    tickvals: labels.map((_, i) => i), ticktext: labels.map(brief), ticklabelstandoff: 8,
    range: downward ? range.reverse() : range,
    ticks: "", showgrid: false, zeroline: false, automargin: true, fixedrange: true, ...more,
  };
}

function bands(count, theme) {
  return Array.from({ length: Math.ceil(count / 2) }, (_, i) => ({
    type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, y0: 2 * i - 0.5, y1: 2 * i + 0.5,
    fillcolor: theme.band, line: { width: 0 },
  }));
}

/** What can be scored without reading the code. `span` gives the ends of a row's line. */
function baselines(rows, span, theme) {
  const lines = Object.entries({ baseline: "dot", memory_baseline: "dash" }).flatMap(([name, dash]) =>
    rows.filter((row) => row[name] != null).map((row) => {
      const [y0, y1] = span(row);
      const line = { color: theme.muted, width: 1.5, dash };
      return { type: "line", name, x0: row[name], x1: row[name], y0, y1, line };
    }));
  return [...new Map(lines.map((line) => [`${line.name} ${line.y0}`, line])).values()];
}

function ranking(figure, rows, theme) {
  const names = rows.map((row) => row.model);
  const tally = (row) => {
    const counts = { "cut off": row.truncated, unreadable: row.unparsed, failed: row.failed };
    const lost = Object.entries(counts).filter(([, n]) => n).map(([what, n]) => `${n} ${what}`);
    return [`n = ${row.n}`, ...lost].join(", ");
  };
  const aside = (row, y) => ({
    xref: "paper", x: 1, xanchor: "left", xshift: 14, y, showarrow: false, align: "left",
    text: `<b>${withInterval(figure, row)}</b><br>` +
      `<span style="font-size:11px;color:${theme.muted}">${tally(row)}</span>`,
  });
  const room = 24 + Math.max(160, ...rows.map((row) => 6.2 * tally(row).length));
  return {
    data: rows.map((row, y) =>
      dots(figure, [row], row.model, { ...markerOf(row.model, names, theme), size: 11 }, () => y)),
    layout: {
      height: 70 + 46 * rows.length, margin: { t: 14, r: room, b: 50, l: 10 },
      xaxis: rateAxis(figure.axis, theme), yaxis: labelAxis(names),
      shapes: [...bands(rows.length, theme), ...baselines(rows, () => [-0.5, rows.length - 0.5], theme)],
      annotations: rows.map(aside),
    },
  };
}

function intervals(figure, rows, theme) {
  const labels = distinct(rows.map((row) => labelOf(figure, row)));
  const names = distinct(rows.map((row) => row[figure.across])).sort();
  const everyName = distinct(figure.rows.map((row) => row[figure.across])).sort();
  const series = (name, i) => dots(
    figure, rows.filter((row) => row[figure.across] === name), name,
    markerOf(name, everyName, theme),
    (row) => labels.indexOf(labelOf(figure, row)) + (i + 1) / (names.length + 1) - 0.5);
  const span = (row) => [-0.5, 0.5].map((end) => labels.indexOf(labelOf(figure, row)) + end);
  return {
    data: names.map(series),
    layout: {
      height: 100 + labels.length * Math.max(28, 11 * (names.length + 1)), showlegend: true,
      xaxis: figure.signed ? changeAxis(figure, rows, theme) : rateAxis(figure.axis, theme),
      yaxis: labelAxis(labels), shapes: [...bands(labels.length, theme), ...baselines(rows, span, theme)],
    },
  };
}

function grid(figure, rows, theme) {
  const columnOf = (row) => row[figure.across] ?? figure.null;
  const labels = distinct(rows.map((row) => labelOf(figure, row)));
  const present = distinct(rows.map(columnOf));
  const columns = figure.diagonal ? distinct([...labels, ...present]) : present;
  const cells = labels.map(() => columns.map(() => null));
  const place = (row) => ({ y: labels.indexOf(labelOf(figure, row)), x: columns.indexOf(columnOf(row)) });
  for (const row of rows) cells[place(row).y][place(row).x] = row;
  const each = (read) => cells.map((line) => line.map((row) => row && read(row)));
  const most = figure.signed ? Math.max(0.1, ...rows.map((row) => Math.abs(row[figure.value]))) : 1;
  const number = (row) => ({
    ...place(row), showarrow: false,
    text: points(row[figure.value], figure.signed, 0) + (figure.signed ? "" : "%") +
      (row.p_value != null && row.p_value < 0.05 ? " *" : ""),
    font: { color: Math.abs(row[figure.value]) > 0.58 * most ? theme.paper : theme.ink },
  });
  const width = Math.min(1, 0.21 * columns.length);  // few columns need not fill the page
  const domain = [(1 - width) / 2, (1 + width) / 2];
  const title = axisTitle(figure.across_axis, theme);
  return {
    data: [{
      type: "heatmap", z: each((row) => row[figure.value]), customdata: cells, xgap: 2, ygap: 2,
      x: columns.map((_, i) => i), y: labels.map((_, i) => i),
      zmin: figure.signed ? -most : 0, zmax: most, showscale: false,
      colorscale: figure.signed
        ? [[0, theme.negative], [0.5, theme.band], [1, theme.high]]
        : [[0, theme.low], [1, theme.high]],
      hoverongaps: false, hoverinfo: "text", hovertext: each((row) => hoverText(figure, row)),
    }],
    layout: {
      height: 80 + 36 * labels.length, annotations: rows.map(number),
      xaxis: labelAxis(columns, { downward: false, side: "top", title, domain }),
      yaxis: labelAxis(labels),
      margin: { t: title.text ? 70 : 40, r: 10, b: 10, l: 10 }, plot_bgcolor: theme.band,
    },
  };
}

function scatter(figure, rows, theme) {
  const names = rows.map((row) => row.model);
  const mark = (row) => {
    const marker = { ...markerOf(row.model, names, theme), size: 12 };
    const { x, y, error_x, ...rest } = dots(figure, [row], row.model, marker, () => row[figure.across]);
    return { ...rest, x: y, y: x, error_y: error_x };
  };
  return {
    data: rows.map(mark),
    layout: {
      height: 420, showlegend: true, plot_bgcolor: theme.band,
      legend: { x: 0.72, y: 1 }, margin: { t: 16, r: 24, b: 50, l: 10 },
      xaxis: { ...rateAxis(figure.across_axis, theme), domain: [0.16, 0.68] },
      yaxis: rateAxis(figure.axis, theme),
    },
  };
}

function chartOf(figure, rows, theme) {
  const measured = rows.filter((row) => row[figure.value] !== null);
  const { data, layout } = { ranking, intervals, grid, scatter }[figure.chart](figure, measured, theme);
  const family = getComputedStyle(document.body).fontFamily;
  return {
    data,
    layout: {
      font: { family, size: 12.5, color: theme.ink },
      paper_bgcolor: theme.paper, plot_bgcolor: theme.paper,
      margin: { t: 40, r: 24, b: 50, l: 10 }, showlegend: false, dragmode: false,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      hovermode: "closest",
      hoverlabel: { bgcolor: theme.paper, bordercolor: theme.muted, font: { family, color: theme.ink } },
      ...layout,
    },
    config: { displayModeBar: false, responsive: true },
  };
}

// Draws one slice of a figure on a Sheet. Each kind of chart gets the figure as figures.py declares
// it, the rows that are shown, and `series`: every name in the legend, with its marker.

const BASELINES = {
  baseline: ["2 3", "best score without reading the code"],
  memory_baseline: ["7 4", "score of repeating the original call's result"],
};
const LEAST_CELL = 38; // which holds “−100*”
const counted = (number) => number.toLocaleString("en");
const isThin = (figure, row) => figure.support !== null && row[figure.support] < figure.few;
const valueText = (figure, row, digits) =>
  points(row[figure.value], figure.signed, digits) + (figure.signed ? "" : "%");
const rangeText = (low, high, signed) => (low == null ? "" : `${points(low, signed)} to ${points(high, signed)}`);
const axisOf = (figure) => figure.axis + (figure.signed ? ", in percentage points" : "");

function labelOf(figure, row) {
  const parts = figure.labels.map((column) =>
    column === "perturbed" ? row.perturbed && "perturbed" : (row[column] ?? figure.null));
  return distinct(parts.filter(Boolean)).join(" · ");
}

/** What stands under a label: its meaning or, for a model's score, what it lost to its format. */
function glossOf(figure, row) {
  const last = figure.labels.at(-1);
  if (figure.chart !== "ranking") return figure.labels.length > 2 ? "" : meaningOf(last, row[last]);
  const lost = { "cut off": row.truncated, unreadable: row.unparsed, failed: row.failed };
  return Object.entries(lost).filter(([, n]) => n).map(([what, n]) => `${counted(n)} ${what}`).join(", ");
}

const labelTexts = (figure, row) => [[labelOf(figure, row)], [glossOf(figure, row), { size: SMALL, fill: MUTED }]];

function labelRoom(sheet, figure, rows, share) {
  const texts = rows.flatMap((row) => labelTexts(figure, row));
  const widths = texts.map(([text, style]) => sheet.measure(text ?? "", style?.size));
  return Math.min(share * sheet.width, Math.max(...widths));
}

const seriesKeys = (series) => [...series].map(([name, { draw, off }]) => ({ name, key: draw, series: name, off }));
const dashed = (dashes) => ({ "stroke-dasharray": dashes, "stroke-width": 1.5, class: "baseline" });

function otherKeys(figure, rows) {
  const keys = Object.entries(BASELINES)
    .filter(([column]) => rows.some((row) => row[column] != null))
    .map(([, [dashes, name]]) => ({ name, key: (x, y) => stroke(x - 9, y, x + 9, y, MUTED, dashed(dashes)) }));
  if (rows.some((row) => isThin(figure, row))) {
    const name = `rests on fewer than ${figure.few} ${figure.support === "families" ? "programs" : "pairs"}`;
    keys.push({ name, key: (x, y) => markerOf(0, MUTED).draw(x, y, true) });
  }
  return keys;
}

/** Columns of numbers at the right edge. Gives where they begin, and how to fill in a row. */
function numberColumns(sheet, figure, rows) {
  const columns = [
    ["n", (row) => counted(row[figure.count]), MUTED],
    !sheet.narrow && ["95% interval", (row) => rangeText(row.ci_low, row.ci_high, figure.signed), MUTED],
    [figure.signed ? "points" : "", (row) => valueText(figure, row), INK],
  ].filter(Boolean);
  let left = sheet.width - 4;
  const ends = columns.map(([name, read]) => {
    const end = left;
    left -= sheet.widest([name, ...rows.map(read)], SMALL) + 12;
    return end;
  });
  const line = (y, read) => columns.map((column, i) => {
    const [text, fill] = read(column);
    return words(ends[i], y, text, { size: SMALL, anchor: "end", fill });
  });
  sheet.add(line(sheet.y + 7, ([name]) => [name, MUTED]));
  sheet.y += 17;
  return { left, draw: (row, y) => line(y, ([, read, fill]) => [read(row), isThin(figure, row) ? MUTED : fill]) };
}

/** A point and its interval. A point or an end that lies off the axis is an arrow at its edge. */
function pointAndBar(figure, row, marker, x, y) {
  const [value, thin] = [row[figure.value], isThin(figure, row)];
  const line = { "stroke-width": thin ? 1 : 1.8, opacity: thin ? 0.3 : null };
  const arrow = (at, style) => {
    const back = at < 0 ? 6 : -6;
    return svg("path", { d: `M${x(at) + back} ${y - 4}l${-back} 4l${back} 4`, fill: "none", stroke: marker.colour, ...style });
  };
  const bar = row.ci_low != null && [
    stroke(x(row.ci_low), y, x(row.ci_high), y, marker.colour, { class: "bar", ...line }),
    ...[row.ci_low, row.ci_high].filter((end) => !x.holds(end)).map((end) => arrow(end, { class: "beyond", ...line })),
  ];
  return [bar, x.holds(value) ? marker.draw(x(value), y, thin) : arrow(value, { class: "point" })];
}

/** A band for each label, with a line in it for each series. On a narrow sheet the label is above. */
function intervals(sheet, figure, rows, series) {
  const legend = figure.across ? seriesKeys(series) : [];
  sheet.legend([...legend, ...otherKeys(figure, rows)]);
  const numbers = numberColumns(sheet, figure, rows);
  const room = sheet.narrow ? sheet.width - 12 : labelRoom(sheet, figure, rows, 0.3);
  const [left, right] = [sheet.narrow ? 16 : room + 26, numbers.left - 8];
  const firm = rows.filter((row) => !isThin(figure, row));
  const ends = (firm.length ? firm : rows).flatMap((row) => [row[figure.value], row.ci_low ?? 0, row.ci_high ?? 0]);
  const x = figure.signed ? changeScale(ends, left, right) : rateScale(left, right);
  const pitch = figure.across ? 15 : 22;
  [...Map.groupBy(rows, (row) => labelOf(figure, row)).values()].forEach((group, place) => {
    const label = sheet.block(labelTexts(figure, group[0]), room);
    const above = sheet.narrow ? label.height + 4 : 0;
    const height = Math.max(above + group.length * pitch, label.height) + 12;
    const [top, plot] = [sheet.y, sheet.y + above];
    sheet.y += height;
    if (place % 2 === 0) sheet.add(box(0, top, sheet.width, height, BAND));
    sheet.add(verticalGrid(sheet, x, plot + (above && 4)));
    sheet.add(sheet.narrow ? label.draw(6, top + 6) : label.draw(room + 8, top + (height - label.height) / 2, "end"));
    for (const [column, [dashes]] of Object.entries(BASELINES)) {
      const at = group[0][column];
      if (at != null) sheet.add(stroke(x(at), plot + (above && 4), x(at), sheet.y, MUTED, dashed(dashes)));
    }
    const order = [...series.keys()];
    const nameOf = (row) => row[figure.across ?? "model"];
    group.sort((a, b) => order.indexOf(nameOf(a)) - order.indexOf(nameOf(b))).forEach((row, i) => {
      const y = (plot + sheet.y) / 2 + (i - (group.length - 1) / 2) * pitch;
      const mark = svg("g", { class: "mark" },
        pointAndBar(figure, row, series.get(nameOf(row)), x, y), numbers.draw(row, y));
      sheet.add(sheet.adorn(mark, row, box(left - 8, y - pitch / 2, sheet.width - left + 8, pitch, "transparent")));
    });
  });
  bottomAxis(sheet, x, axisOf(figure));
}

/** A share of the strongest colour, as a fill. */
const shade = (level) => [level < 0 ? "var(--loss)" : "var(--gain)", { "fill-opacity": 0.06 + 0.94 * Math.abs(level) }];

function colourBar(sheet, figure, most, left, width) {
  const [low, steps] = [figure.signed ? -most : 0, 20];
  const x = scaleOf(low, most, left, left + width, tickOf(figure.signed), 48);
  for (let i = 0; i < steps; i++) {
    const level = (low + (most - low) * (i + 0.5) / steps) / most;
    sheet.add(box(left + i * width / steps, sheet.y, width / steps, 9, ...shade(level)));
  }
  sheet.y += 7;
  bottomAxis(sheet, x, axisOf(figure));
}

/** They are turned on their side if a word of one is wider than a cell. */
function columnHeads(sheet, names, left, cell) {
  const upright = sheet.widest(names.flatMap((name) => name.split(BREAKS))) <= cell - 6;
  const longest = sheet.widest(names);
  const tall = Math.min(longest, Math.max(170, 0.7 * longest), 400); // two lines fit a column
  const heads = names.map((name) => sheet.block([[name]], upright ? cell - 6 : tall));
  sheet.y += upright ? Math.max(...heads.map((head) => head.height)) : tall;
  sheet.add(heads.map((head, i) => {
    const x = left + (i + 0.5) * cell;
    if (upright) return head.draw(x, sheet.y - head.height, "middle");
    return svg("g", { transform: `translate(${x} ${sheet.y}) rotate(-90)` }, head.draw(0, -head.height / 2));
  }));
  sheet.y += 6;
}

/** With more columns than fit, the grid is cut into equal parts that stand one under another. */
function grid(sheet, figure, rows) {
  const columnOf = (row) => row[figure.across] ?? figure.null;
  const lines = Map.groupBy(rows, (row) => labelOf(figure, row));
  const every = distinct([...(figure.diagonal ? lines.keys() : []), ...rows.map(columnOf)]);
  const room = labelRoom(sheet, figure, rows, 0.3);
  const free = sheet.width - room - 12;
  const parts = Math.ceil(every.length / Math.max(1, Math.floor(free / LEAST_CELL)));
  const abreast = Math.ceil(every.length / parts);
  const cell = Math.min(120, free / abreast);
  const left = room + 10 + (free - cell * abreast) / 2;
  const middle = left + cell * abreast / 2;
  const most = figure.signed ? Math.max(0.1, ...rows.map((row) => Math.abs(row[figure.value]))) : 1;
  if (figure.across_axis) sheet.paragraph(figure.across_axis, { fill: MUTED }, middle, "middle");
  for (const columns of Map.groupBy(every, (_, i) => Math.floor(i / abreast)).values()) {
    columnHeads(sheet, columns, left, cell);
    for (const line of lines.values()) {
      const label = sheet.block(labelTexts(figure, line[0]), room);
      const [top, height] = [sheet.y, Math.max(34, label.height + 6)];
      sheet.add(label.draw(left - 8, top + (height - label.height) / 2, "end"));
      sheet.add(box(left + 1, top + 1, cell * columns.length - 2, height - 2, "none", { stroke: RULE, "stroke-width": 0.5 }));
      for (const row of line.filter((one) => columns.includes(columnOf(one)))) {
        const [x, level] = [left + columns.indexOf(columnOf(row)) * cell, row[figure.value] / most];
        const star = row.p_value != null && row.p_value < 0.05 ? "*" : "";
        const text = valueText(figure, row, figure.signed && cell > 52 ? 1 : 0) + star;
        const mark = svg("g", { class: "mark" }, box(x + 1, top + 1, cell - 2, height - 2, ...shade(level)),
          words(x + cell / 2, top + height / 2, text, { anchor: "middle", fill: Math.abs(level) > 0.6 ? PAPER : INK }));
        sheet.add(sheet.adorn(mark, row, box(x + 1, top + 1, cell - 2, height - 2, "transparent")));
      }
      sheet.y += height;
    }
    sheet.y += 12;
  }
  const bar = Math.min(220, sheet.width - left - 24);
  colourBar(sheet, figure, most, Math.min(middle - bar / 2, sheet.width - bar - 20), bar);
}

/** Points with upright intervals, under a title. `read` gives a row's value and its ends. */
function panel(sheet, title, rows, { x, left, right, height, scale, read, markerFor, paired, joined }) {
  sheet.paragraph(title, { fill: MUTED }, sheet.narrow ? 0 : left);
  const top = sheet.y + 8;
  sheet.y = top + height;
  const y = scale(sheet.y, top);
  sheet.add(leftAxis(y, left, right));
  for (const [marker, line] of Map.groupBy(rows, markerFor)) {
    const path = line.map((row) => `${x(row).toFixed(2)},${y(read(row)[0]).toFixed(2)}`).join(" ");
    if (joined) sheet.add(svg("polyline", { points: path, fill: "none", stroke: marker.colour, "stroke-width": 1.5 }));
    const size = Math.max(0.4, (right - left) / line.length / 24);
    for (const row of line) {
      const [[value, low, high], at] = [read(row), x(row)];
      const bar = low != null && stroke(at, y(low), at, y(high), marker.colour,
        { class: "bar", "stroke-width": 1.5, opacity: 0.6 });
      const mark = svg("g", { class: "mark" }, bar, marker.draw(at, y(value), false, size));
      sheet.add(sheet.adorn(mark, row, box(at - 9, y(value) - 9, 18, 18, "transparent"), paired));
    }
  }
  return top;
}

function scatter(sheet, figure, rows, series) {
  sheet.legend(seriesKeys(series));
  const side = Math.min(380, sheet.width - 64);
  const left = Math.max(44, (sheet.width - side) / 2);
  const x = rateScale(left, left + side);
  const under = sheet.parts.length;
  const top = panel(sheet, figure.axis, rows.filter((row) => row[figure.x] !== null), {
    x: (row) => x(row[figure.x]), left, right: left + side, height: Math.min(side, 300), scale: rateScale,
    read: (row) => [row[figure.value], row.ci_low, row.ci_high], markerFor: (row) => series.get(row.model),
  });
  sheet.parts.splice(under, 0, ...verticalGrid(sheet, x, top));
  bottomAxis(sheet, x, figure.across_axis);
}

/** Accuracy by step and, under it, the paired change. Series stand a little apart at each step. */
function curves(sheet, figure, rows, series) {
  sheet.legend(seriesKeys(series));
  const [left, right] = [44, sheet.width - 8];
  const steps = rows.map((row) => row.step);
  const [first, last] = [Math.min(...steps), Math.max(...steps)];
  const margin = 0.05 * (last - first) || 1;
  const x = scaleOf(first - margin, last + margin, left, right, counted, 24 + sheet.measure(counted(last)) * 1.5);
  x.ticks = x.ticks.filter((tick) => tick >= 0 && Number.isInteger(tick));
  const shown = distinct(rows.map((row) => row.series));
  const nudge = (row) => (shown.indexOf(row.series) - (shown.length - 1) / 2) * Math.min(4, 16 / shown.length);
  const common = {
    x: (row) => x(row.step) + nudge(row), left, right, markerFor: (row) => series.get(row.series), joined: true,
  };
  const [low, high] = [Math.min(...rows.map((row) => row.ci_low)), Math.max(...rows.map((row) => row.ci_high))];
  panel(sheet, figure.axis, rows, {
    ...common, height: 200, read: (row) => [row.accuracy, row.ci_low, row.ci_high],
    scale: (from, to) => scaleOf(Math.max(0, low - 0.03), Math.min(1, high + 0.03), from, to, tickOf(false), 30),
  });
  const paired = rows.filter((row) => row.delta !== null);
  if (paired.length) {
    const read = (row) => [row.delta, row.delta_low, row.delta_high];
    const baselines = distinct(paired.map((row) => row.baseline));
    sheet.y += 18;
    const baseline = baselines.length > 1 ? "each series' baseline" : baselines[0];
    panel(sheet, `Change from ${baseline}, in percentage points`, paired, {
      ...common, height: 150, read, paired: true, scale: (from, to) => changeScale(paired.flatMap(read), from, to, 28),
    });
  }
  sheet.add(x.ticks.map((tick) => stroke(x(tick), sheet.y, x(tick), sheet.y + 4, MUTED)));
  sheet.add(stroke(left, sheet.y, right, sheet.y, RULE));
  bottomAxis(sheet, x, figure.across_axis);
}

const CHARTS = { ranking: intervals, intervals, grid, scatter, curves };

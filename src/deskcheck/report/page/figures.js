// A figure's frame: the choice of slice and series, its rows and SQL, and the ways out of it.

const MOST_SERIES = 12; // beyond this, only some are shown until the legend asks for more
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** `figure` is what contents.figure gives. Its slice and hidden series live in the address. */
function mountFigure(parent, figure, { run, models }) {
  const seriesColumn = figure.chart === "grid" ? null : (figure.across ?? "model");
  const ofOneRun = !figure.keys.includes("run");
  const drawable = (row) => row[figure.value] !== null;
  const key = (name) => `${figure.name}.${name}`;
  const everyName = distinct(figure.rows.map((row) => row[seriesColumn])).sort(naturally);
  const colours = seriesColumn === "model" ? distinct([...models.toSorted(naturally), ...everyName]) : everyName;
  const [controls, chart, rowsPanel, sqlPanel, behind] = [
    el("div", { className: "controls" }), el("div", { className: "chart" }),
    el("div", { className: "data scroll", tabIndex: 0 }), el("pre", { className: "sql" }),
    el("a", { className: "behind" }, "The answers behind this"),
  ];
  const meanings = el("p", { className: "note terms" });
  let slice, series, rows;

  /** Each column's choices are those that the earlier columns leave. */
  function chooseSlice() {
    let left = figure.rows.filter(drawable);
    slice = {};
    const parts = figure.slices.map((column) => {
      const values = distinct(left.map((row) => row[column]));
      const wanted = [here().params[key(column)], figure.opens_at?.[column], values[0]].filter((v) => v !== undefined);
      slice[column] = wanted.map((one) => values.find((v) => String(v) === String(one))).find((v) => v !== undefined);
      left = left.filter((row) => row[column] === slice[column]);
      const label = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : String(value));
      const choose = (value) => change({ ...slice, [column]: value });
      if (values.length > 1) return chooser(column, values, slice[column], label, choose);
      return slice[column] && el("span", {}, `${spaced(column)} `, el("b", {}, label(values[0])));
    });
    replaceControls(controls, parts.filter(Boolean));
    return figure.rows.filter((row) => figure.slices.every((column) => row[column] === slice[column]));
  }

  function chooseSeries(inSlice) {
    const names = seriesColumn ? distinct(inSlice.map((row) => row[seriesColumn])).sort(naturally) : [];
    const stride = figure.chart === "ranking" ? 1 : Math.ceil(names.length / MOST_SERIES);
    const cited = figure.opens_at?.[seriesColumn];
    const thinned = (name, i) => i > 0 && (names.length - 1 - i) % stride > 0 && name !== cited;
    const said = here().params[key("hide")]?.split(",");
    let hidden = names.filter(said ? (name) => said.includes(encodeURIComponent(name)) : thinned);
    if (!inSlice.some((row) => drawable(row) && !hidden.includes(row[seriesColumn]))) hidden = [];
    series = new Map(names.map((name) => [name, { ...markerOf(colours.indexOf(name)), off: hidden.includes(name) }]));
    return inSlice.filter((row) => !series.get(row[seriesColumn])?.off);
  }

  function change(params) {
    remember(Object.fromEntries(Object.entries(params).map(([name, value]) => [key(name), String(value)])));
    update();
  }

  const hiddenNames = () => [...series].filter(([, { off }]) => off).map(([name]) => name);

  function toggle(entry, name, off, target) {
    const flip = () => {
      const place = [...series.keys()].indexOf(name);
      const hidden = off ? hiddenNames().filter((other) => other !== name) : [...hiddenNames(), name];
      change({ hide: hidden.map(encodeURIComponent).join(",") });
      chart.querySelectorAll("[role=button]")[place].focus({ preventScroll: true });
    };
    entry.prepend(target);
    Object.assign(entry, { role: "button", tabIndex: 0, ariaPressed: String(!off), onclick: flip });
    entry.onkeydown = (event) => {
      if (![" ", "Enter"].includes(event.key)) return;
      event.preventDefault();
      flip();
    };
  }

  /** The keyboard reaches the same links under Data, with their numbers beside them. */
  function adorn(mark, row, target, paired) {
    const lines = describeMark(figure, row, paired);
    const attributes = { href: answersBehind(figure, row, paired), tabindex: -1, "aria-label": lines.join(". ") };
    const onpointermove = (event) => showTip(chart, event, lines);
    return Object.assign(svg("a", attributes, target, mark), { row, onpointermove, onpointerleave: hideTip });
  }

  const drawOn = (sheet, legend) => CHARTS[figure.chart](sheet, figure, rows.filter(drawable), legend);

  function draw() {
    if (!chart.clientWidth) return;
    const sheet = new Sheet(chart.clientWidth, getComputedStyle(chart).fontFamily, { adorn, toggle });
    drawOn(sheet, series);
    fill(chart, sheet.finish({ role: "group", "aria-label": `${figure.title}. The numbers are under Data.` }));
  }

  function query() {
    const literals = new Map(figure.literals);
    const literal = (value) => literals.get(value) ?? String(value);
    const conditions = figure.slices.map((column) => `${column} = ${literal(slice[column])}`);
    const hidden = hiddenNames().map(literal);
    if (hidden.length) conditions.push(`${seriesColumn} NOT IN (${hidden.join(", ")})`);
    const lines = figure.sql.split("\n");
    const where = lines.findLastIndex((line) => line.startsWith("WHERE"));
    lines[where] += conditions.map((one) => `\n  AND ${one}`).join("");
    return lines.join("\n");
  }

  function update() {
    rows = chooseSeries(chooseSlice());
    meanings.replaceChildren(...termsIn(figure, rows));
    sqlPanel.textContent = figure.sql && query();
    if (!rowsPanel.hidden) rowsPanel.replaceChildren(dataTable(figure, rows));
    behind.href = answersHref({ ...slice, ...figure.behind });
    draw();
  }

  const opener = (text, panel) => {
    const params = key(text.toLowerCase());
    panel.hidden = !here().params[params];
    const press = button(text, () => {
      panel.hidden = !panel.hidden;
      press.ariaExpanded = String(!panel.hidden);
      remember({ [params]: panel.hidden ? undefined : "open" });
      update();
    });
    return Object.assign(press, { ariaExpanded: String(!panel.hidden) });
  };
  const named = () => Object.entries(slice).filter(([, value]) => value);
  const fileName = () => [figure.name, ...named().map(([column, value]) => (value === true ? column : value)), run];

  function saveSvg() {
    const parts = named().map(([column, value]) => (value === true ? column : `${column} ${value}`));
    const subtitle = [...parts, ofOneRun && `run ${run}`, figure.chart !== "grid" && "bars are 95% intervals",
      "p_value" in rows[0] && figure.chart === "grid" && "* p < 0.05 after Holm's correction"];
    const shown = new Map([...series].filter(([, { off }]) => !off));
    const text = standaloneSvg(figure.title, subtitle.filter(Boolean).join(" · "), (sheet) => drawOn(sheet, shown));
    saveFile(fileName(), "svg", "image/svg+xml", text);
  }

  const actions = el("div", { className: "actions" },
    opener("Data", rowsPanel), figure.sql && opener("SQL", sqlPanel), button("Save as SVG", saveSvg),
    button("Save as CSV", () => saveFile(fileName(), "csv", "text/csv", csvOf(rows))), ofOneRun && behind);
  update();
  let width = 0;
  function fit() {
    if (width === chart.clientWidth) return;
    width = chart.clientWidth;
    draw();
  }
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(chart);
  const frame = el("figure", {}, controls, chart, el("figcaption", {}, figure.caption), meanings,
    actions, rowsPanel, figure.sql && sqlPanel);
  fill(parent, frame);
  fit();
}

/** Our own names that stand in a figure, but for those that the chart explains under their labels. */
function termsIn(figure, rows) {
  const columns = [...figure.slices, ...(figure.labels.length > 2 ? figure.labels : []), figure.across];
  const named = columns.flatMap((column) => rows.map((row) => [row[column], meaningOf(column, row[column])]));
  const terms = new Map(named.filter(([, means]) => means));
  return [...terms].flatMap(([term, means]) => [el("b", {}, term), `: ${means}. `]);
}

const filterOf = (figure, row) =>
  ({ ...Object.fromEntries(figure.keys.map((column) => [column, row[column]])), ...figure.behind });

/** The report holds one run's answers, so a checkpoint of another has no link there. */
function answersBehind(figure, row, paired) {
  const filter = filterOf(figure, row);
  if (!LIVE) return (filter.run ?? here().params.run) === here().params.run ? answersHref(filter) : null;
  if (!paired || row.model === row.baseline) return answersHref(filter);
  return href("compare", { run: row.run, model: row.model, other_model: row.baseline });
}

function describeMark(figure, row, paired) {
  const name = distinct([labelOf(figure, row), figure.x ? null : row[figure.across]]).filter(Boolean).join(" · ");
  const columns = paired ? ["delta", "delta_low", "delta_high"] : [figure.value, "ci_low", "ci_high"];
  const [value, low, high] = columns.map((column) => row[column]);
  const signed = paired || figure.signed;
  const interval = low == null ? "" : ` (95% interval ${rangeText(low, high, signed)})`;
  return [
    paired ? `${name} against ${row.baseline}` : name,
    points(value, signed) + (signed ? " points" : "%") + interval,
    figure.chart === "scatter" && `${figure.across_axis}: ${points(row[figure.x])}%`,
    `n = ${counted(row[figure.count])}` + (row.p_value == null ? "" : `, p = ${decimal(row.p_value)}`),
    row.retrained && "Other weights were evaluated at this step before",
  ].filter(Boolean);
}

function showTip(chart, { clientX, clientY }, [first, ...rest]) {
  hideTip();
  const tip = chart.appendChild(el("div", { id: "tip" }, el("b", {}, first), rest.map((line) => el("div", {}, line))));
  tip.style.left = `${Math.max(4, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${clientY + 16 + tip.offsetHeight > innerHeight ? clientY - tip.offsetHeight - 12 : clientY + 16}px`;
}

const hideTip = () => byId("tip")?.remove();

/** As terminal.float_text: four places, unless they would hide the number. */
const decimal = (value) => (value === 0 || Math.abs(value) >= 1e-3 ? value.toFixed(4) : value.toExponential(2));

function dataTable(figure, rows) {
  const names = Object.keys(rows[0]).filter((name) => !figure.slices.includes(name));
  const numeric = names.map((name) => rows.some((row) => typeof row[name] === "number"));
  const whole = names.map((name) => figure.rows.every((row) => Number.isInteger(row[name] ?? 0)));
  const cell = (value, i) => (value === null ? "NULL" : numeric[i] && !whole[i] ? decimal(value) : String(value));
  const link = (href) => href && el("a", { href }, "answers");
  const lines = rows.map((row) => [link(answersBehind(figure, row)), ...names.map((name, i) => cell(row[name], i))]);
  return table(["", ...names], lines, (i) => numeric[i - 1]);
}

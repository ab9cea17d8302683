// A figure as a file: SVG for a paper, or its rows as CSV.

const SAVED_WIDTH = 720, SAVED_MARGIN = 14;
const SAVED_FONT = "Helvetica, Arial, sans-serif";

function saveFile(nameParts, extension, type, text) {
  const name = distinct(nameParts).join("-").replace(/[^\w.@-]+/g, "_").slice(0, 180);
  const href = URL.createObjectURL(new Blob([text], { type }));
  el("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Always light and of one width, whatever the window is like. `draw(sheet)` adds the chart. */
function standaloneSvg(title, subtitle, draw) {
  const sheet = new Sheet(SAVED_WIDTH - 2 * SAVED_MARGIN, SAVED_FONT);
  sheet.paragraph(title, { size: 15, "font-weight": "bold" });
  sheet.paragraph(subtitle, { size: SMALL, fill: MUTED });
  sheet.y += 6;
  draw(sheet);
  const [width, height] = [sheet.width, sheet.y].map((size) => Math.ceil(size) + 2 * SAVED_MARGIN);
  sheet.parts.unshift(svg("title", {}, title), box(-SAVED_MARGIN, -SAVED_MARGIN, width, height, PAPER));
  const picture = sheet.finish({ width, height, viewBox: `${-SAVED_MARGIN} ${-SAVED_MARGIN} ${width} ${height}` });
  const stage = document.body.appendChild(el("div", { className: "saving" }, picture));
  for (const paint of ["fill", "stroke"]) {
    const nodes = [...picture.querySelectorAll(`[${paint}^="var("]`)];
    const colours = nodes.map((node) => getComputedStyle(node)[paint]);
    nodes.forEach((node, i) => node.setAttribute(paint, colours[i]));
  }
  stage.remove();
  return new XMLSerializer().serializeToString(picture);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe, as in store/spreadsheets.py. */
function csvOf(rows) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const text = /^(\t|[\s\ufeff]*[=+\-@＝＋－＠])/.test(value) ? `'${value}` : value;
    return `"${text.replaceAll('"', '""')}"`;
  };
  const lines = [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(cell))];
  return lines.map((line) => `${line.join(",")}\r\n`).join("");
}

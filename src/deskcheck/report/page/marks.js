// What charts are made of: text, axes, markers and legends, as plain SVG. Colours are the variables
// of figures.css, so a change of theme needs no new drawing.

const INK = "var(--ink)", MUTED = "var(--muted)", RULE = "var(--rule)", PAPER = "var(--paper)";
const BAND = "var(--panel)";
const COLOURS = 8;
const TEXT = 12.5, SMALL = 11, LEADING = 1.3;
const BREAKS = /(?<=[\s/_-])/;
// Outlines about the origin: circle, square, diamond, two triangles, a cross and a star.
const SHAPES = [
  "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0Z", "M-4-4h8v8h-8Z", "M0-5.5L5.5 0L0 5.5L-5.5 0Z",
  "M0-5.5L5.2 4H-5.2Z", "M0 5.5L5.2-4H-5.2Z", "M-1.8-5h3.6v3.2H5v3.6H1.8V5h-3.6V1.8H-5v-3.6h3.2Z",
  "M0-6L1.7-1.9L6-1.7L2.6 1.1L3.7 5.3L0 2.9L-3.7 5.3L-2.6 1.1L-6-1.7L-1.7-1.9Z",
];

/** As `el`, for SVG: a string only ever becomes a text node. */
function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, typeof value === "number" ? +value.toFixed(2) : value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const stroke = (x1, y1, x2, y2, colour, more) => svg("line", { x1, y1, x2, y2, stroke: colour, ...more });
const box = (x, y, width, height, fill, more) => svg("rect", { x, y, width, height, fill, ...more });

/** `y` is the middle of the line. */
function words(x, y, text, { size = TEXT, anchor, fill = INK, ...more } = {}) {
  return svg("text", { x, y: y + 0.35 * size, "font-size": size, "text-anchor": anchor, fill, ...more }, text);
}

/** A drawing that grows downwards: each part is put at `y`, and moves it on. */
class Sheet {
  static #ruler = document.createElement("canvas").getContext("2d");

  /** `adorn(mark, row)` and `toggle(series)` are for a chart that can be clicked. */
  constructor(width, font, { adorn = (mark) => mark, toggle } = {}) {
    Object.assign(this, { width, font, adorn, toggle, narrow: width < 560, y: 0, parts: [] });
  }

  add(...parts) {
    this.parts.push(...parts.flat(2));
  }

  measure(text, size = TEXT) {
    Sheet.#ruler.font = `${size}px ${this.font}`;
    return Sheet.#ruler.measureText(text).width;
  }

  widest(texts, size) {
    return texts.reduce((most, text) => Math.max(most, this.measure(text, size)), 0);
  }

  /** Lines that fit. They break after a separator if they can, and only an absurdly long text is cut. */
  wrap(whole, room, size) {
    const text = whole.length > 600 ? `${whole.slice(0, 60)}…${whole.slice(-30)}`.toWellFormed() : whole;
    const pieces = [BREAKS, /(?<=[a-z])(?=[A-Z])/, /(?:)/u].reduce((parts, at) =>
      parts.flatMap((part) => (this.measure(part, size) > room ? part.split(at) : [part])), [text]);
    const lines = [];
    for (const piece of pieces) {
      const joined = lines.at(-1) + piece;
      if (lines.length && this.measure(joined.trimEnd(), size) <= room + 0.5) lines[lines.length - 1] = joined;
      else lines.push(piece);
    }
    return lines;
  }

  /** Wrapped texts, one under another. Each is `[text, style]`, and `draw` takes their top. */
  block(texts, room) {
    const lines = texts.filter(([text]) => text).flatMap(([text, style = {}]) =>
      this.wrap(text, room, style.size).map((line) => [line, style, LEADING * (style.size ?? TEXT)]));
    const draw = (x, top, anchor) => svg("g", { class: "label" }, lines.map(([line, style, height]) =>
      words(x, (top += height) - height / 2, line, { anchor, ...style })));
    return { height: lines.reduce((sum, [, , height]) => sum + height, 0), draw };
  }

  paragraph(text, style, x = 0, anchor = "start", room = this.width) {
    const block = this.block([[text, style]], room);
    this.add(block.draw(x, this.y, anchor));
    this.y += block.height + 4;
  }

  /** Entries have a `name` and a `key(x, y)` that draws their sign. Those with `series` can be off. */
  legend(entries) {
    let [x, height] = [0, 0];
    for (const { name, key, series, off } of entries) {
      const block = this.block([[name, { fill: series === undefined ? MUTED : INK }]], this.width - 24);
      const width = Math.min(this.width, 24 + this.measure(name));
      if (x && x + width > this.width) [x, this.y, height] = [0, this.y + height, 0];
      height = Math.max(height, block.height + 6);
      const entry = svg("g", { class: "key", opacity: off ? 0.35 : null },
        key(x + 9, this.y + 11), block.draw(x + 22, this.y + 3));
      if (series !== undefined) this.toggle?.(entry, series, off, box(x, this.y, width, height, "transparent"));
      this.add(entry);
      x += width + 14;
    }
    this.y += height + (entries.length ? 6 : 0);
  }

  finish(attributes) {
    const [width, height] = [Math.ceil(this.width), Math.ceil(this.y)];
    const frame = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": this.font };
    return svg("svg", { ...frame, ...attributes }, this.parts);
  }
}

/** Colours and shapes repeat at different rates, so 56 series all differ. */
function markerOf(place, colour = `var(--series-${place % COLOURS})`) {
  const draw = (x, y, hollow, size = 1) => svg("path", {
    class: "point", d: SHAPES[place % SHAPES.length], fill: hollow ? PAPER : colour, stroke: colour,
    transform: `translate(${x.toFixed(2)} ${y.toFixed(2)}) scale(${Math.min(1, size).toFixed(2)})`,
  });
  return { colour, draw };
}

/** Maps `low` to `from` and `high` to `to`, and holds what lies outside at the edge. */
function scaleOf(low, high, from, to, label, spacing) {
  const at = (value) => from + (to - from) * Math.min(1, Math.max(0, (value - low) / (high - low)));
  const least = (high - low) * spacing / Math.abs(to - from);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((size) => size * power >= least - 1e-12);
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
  return Object.assign(at, { ticks, label, from, to, holds: (value) => low <= value && value <= high });
}

function points(value, signed, digits = 1) {
  const text = (100 * value).toFixed(digits);
  return Number(text) === 0 ? text.replace("-", "") : (signed && value > 0 ? "+" : "") + text.replace("-", "−");
}

const tickOf = (signed) => (value) => {
  const digits = Number.isInteger(+(100 * value).toFixed(6)) ? 0 : 1;
  return points(value, signed, digits) + (signed ? "" : "%");
};

const rateScale = (from, to) => scaleOf(0, 1, from, to, tickOf(false), Math.max(42, Math.abs(to - from) / 6));

/** It always holds zero. */
function changeScale(values, from, to, spacing = 42) {
  const [low, high] = [Math.min(-0.01, ...values), Math.max(0.01, ...values)];
  const margin = 0.04 * (high - low);
  return scaleOf(low - margin, high + margin, from, to, tickOf(true), spacing);
}

const gridColour = (scale, tick) => (tick === 0 && scale.holds(-1e-6) ? MUTED : RULE);

/** Lines from `top` down to where the sheet has got to. */
function verticalGrid(sheet, scale, top) {
  return scale.ticks.map((tick) => stroke(scale(tick), top, scale(tick), sheet.y, gridColour(scale, tick)));
}

function bottomAxis(sheet, scale, title) {
  const style = { size: SMALL, anchor: "middle", fill: MUTED, class: "tick" };
  sheet.add(scale.ticks.map((tick) => words(scale(tick), sheet.y + 12, scale.label(tick), style)));
  sheet.y += 24;
  const middle = (scale.from + scale.to) / 2;
  sheet.paragraph(title, { fill: MUTED }, middle, "middle", 2 * Math.min(middle, sheet.width - middle));
}

function leftAxis(scale, left, right) {
  const style = { size: SMALL, anchor: "end", fill: MUTED, class: "tick" };
  return scale.ticks.map((tick) => [
    stroke(left, scale(tick), right, scale(tick), gridColour(scale, tick)),
    words(left - 6, scale(tick), scale.label(tick), style),
  ]);
}

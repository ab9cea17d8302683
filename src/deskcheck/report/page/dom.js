"use strict";
// shell.py joins the scripts into one: this, shell.js, the rest by name, and main.js.

const DATA = JSON.parse(document.getElementById("data").textContent);

/** All markup is made here, and a string only ever becomes a text node. */
function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
const spaced = (column) => column.replaceAll("_", " ");
const button = (text, onclick, className = "") =>
  el("button", { type: "button", onclick, className }, text);
const mono = (text, className = "") => el("code", { className }, text);
const note = (...parts) => el("p", { className: "note" }, parts);
const linkTo = (href, ...parts) => (href ? el("a", { href }, parts) : el("span", {}, parts));

/** What one of our own names means, if it is one. */
const meaningOf = (column, value) => (Object.hasOwn(DATA.meanings[column] ?? {}, value) ? DATA.meanings[column][value] : "");

/** `onchoose` gets the value itself, which need not be a string. */
function chooser(name, values, chosen, label, onchoose) {
  const options = values.map((value) => el("option", { selected: value === chosen }, label(value)));
  const select = el("select", { name }, options);
  select.onchange = () => onchoose(values[select.selectedIndex]);
  return el("label", {}, `${spaced(name)} `, select);
}

function table(names, rows, isNumber = () => false) {
  const cell = (tag) => (value, i) => el(tag, { className: isNumber(i) ? "number" : "" }, value);
  return el("table", {},
    el("thead", {}, el("tr", {}, names.map(cell("th")))),
    el("tbody", {}, rows.map((row) => el("tr", {}, row.map(cell("td"))))));
}

function facts(pairs) {
  const lines = pairs.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return el("dl", { className: "facts" }, lines);
}

/** Replacing a row of controls must not lose the keyboard's place in it. */
function replaceControls(parent, controls) {
  const focused = parent.contains(document.activeElement) && document.activeElement.name;
  fill(parent, controls);
  if (focused) parent.querySelector(`[name="${focused}"]`)?.focus();
}

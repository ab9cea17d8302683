// What the lists of answers, programs and finds have in common. Their state is the address.

const VERDICT_NAMES = {
  correct: "right", incorrect: "not right", wrong: "wrong", unparsed: "unreadable", truncated: "cut off",
  failed: "request failed",
};
const VERDICT_SIGNS = { correct: "✓", incorrect: "✗", wrong: "✗", unparsed: "?", truncated: "…", failed: "!" };

const verdictBadge = (verdict) => el("span", { className: `badge ${verdict}` }, VERDICT_NAMES[verdict]);
const verdictSign = (verdict) =>
  el("span", { className: `sign ${verdict}`, role: "img", ariaLabel: VERDICT_NAMES[verdict], title: VERDICT_NAMES[verdict] }, VERDICT_SIGNS[verdict]);
const without = (params, ...names) => Object.fromEntries(Object.entries(params).filter(([name]) => !names.includes(name)));
/** By this name a link is known again after a redraw. */
const named = (node, name) => ((node.dataset.name = name), node);
/** A screen that was opened from a list has that list's query, with the row to focus, as its `back`. */
const backTo = (name, back) => go(name, Object.fromEntries(new URLSearchParams(back)));
const valueLabel = (value) => (value === undefined ? "all" : value || "none");

/** A chooser for each column that has a choice, and a chip for each other filter. */
function filterControls(filters, choices, change) {
  const offered = Object.keys(choices).filter((column) => choices[column]?.length > 1);
  const choosers = offered.map((column) => {
    const values = distinct([undefined, ...choices[column].toSorted(naturally), filters[column]]);
    const control = chooser(column, values, filters[column], valueLabel, (value) => change({ [column]: value }));
    return Object.assign(control, { className: column in filters ? "set" : "" });
  });
  const chip = ([column, value]) =>
    button(`${spaced(column)}: ${valueLabel(value)} ×`, () => change({ [column]: undefined, ...(PAIRED_BY.includes(column) && UNPAIRED) }), "chip");
  const chips = Object.entries(filters).filter(([column]) => !offered.includes(column)).map(chip);
  const clear = () => change({ ...Object.fromEntries(Object.keys(filters).map((column) => [column, undefined])), ...UNPAIRED });
  return [choosers, chips, Object.keys(filters).length > 0 && button("Clear filters", clear, "link")];
}

/** Enter and Escape hand the keyboard back from a field to the screen. */
function onLeaving(input, then = () => {}) {
  input.addEventListener("keydown", (event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    input.blur();
    then(event.key);
  });
}

function searchBox(placeholder, change) {
  let timer;
  const input = el("input", { type: "search", name: "search", value: here().params.search ?? "", placeholder, ariaLabel: placeholder });
  const search = () => {
    clearTimeout(timer);
    const push = !input.value !== !here().params.search; // one entry in the history for all the typing
    if (input.isConnected && input.value !== (here().params.search ?? "")) change({ search: input.value || undefined }, push);
  };
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, LIVE ? 150 : 0);
  };
  onLeaving(input, search);
  onKeys({ "/": () => input.select() });
  return input;
}

function sortingHead(text, name, usual, change) {
  const sort = here().params.sort ?? usual;
  const arrow = sort === name ? " ↑" : sort === `-${name}` ? " ↓" : "";
  return button(text + arrow, () => change({ sort: sort === name ? `-${name}` : name }), "link");
}

function pager(count, size, change) {
  const offset = Number(here().params.offset ?? 0);
  const turn = (text, to) => Object.assign(button(text, () => change({ offset: to || undefined }).then(() => scrollTo(0, 0))), {
    disabled: to === offset || to >= count,
  });
  return (count > size || offset > 0) && el("div", { className: "actions pager" },
    turn("← Previous", Math.max(0, offset - size)), turn("Next →", offset + size),
    offset < count && note(`${counted(offset + 1)} to ${counted(Math.min(count, offset + size))} of ${counted(count)}`));
}

/** Each row's first link is the row's own: a click anywhere on it opens that, and j and k move among them. */
function linkedTable(heads, rows, className) {
  const made = Object.assign(table(heads, rows), { className: `linked ${className}` });
  const links = [...made.tBodies[0].rows].map((row) => row.querySelector("a"));
  for (const link of links) {
    link.closest("tr").addEventListener("click", ({ target }) => !target.closest("a") && !String(getSelection()) && link.click());
  }
  const move = (by) => () => links[Math.max(0, Math.min(links.length - 1, links.indexOf(document.activeElement) + by))]?.focus();
  onKeys({ j: move(1), k: move(-1) });
  return made;
}

/** A redraw must not take the keyboard from the link or button that has it. */
function redraw(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  const name = (one) => one.dataset.name ?? one.textContent.replace(/[\d,↑↓ ]+$/, "");
  fill(node, children);
  if (focused) [...node.querySelectorAll(focused.tagName)].find((one) => name(one) === name(focused))?.focus({ preventScroll: true });
}

/** Keeps `node` drawn from an endpoint, and gives the function that changes the list's address. */
function liveList(node, endpoint, draw) {
  const { watchers } = visit;
  let drawnFor;
  const ask = asker(endpoint, (reply) => {
    if (!node.isConnected) return;
    // Rows that a sweep adds must not move the one that is being read.
    const links = () => [...node.querySelectorAll("[data-name]")];
    const anchor = drawnFor === location.hash && scrollY > 0 && links().find((link) => link.getBoundingClientRect().top > 60);
    const top = anchor && anchor.getBoundingClientRect().top;
    const focus = !drawnFor && here().params.focus;
    drawnFor = location.hash;
    draw(reply);
    if (focus) links().find((link) => link.dataset.name === focus)?.focus();
    const again = anchor && links().find((link) => link.dataset.name === anchor.dataset.name);
    if (again) scrollBy(0, again.getBoundingClientRect().top - top);
  });
  const again = async () => {
    const params = here().params;
    const reply = await ask(without(params, "focus")).catch((error) => void (node.ariaBusy && fill(node, problemNote(error))));
    const same = node.isConnected && queryOf(params) === queryOf(here().params);
    if (same) node.ariaBusy = null;
    if (same) node.toggleAttribute("data-searching", reply?.searched < 1);
    if (same && reply?.searched < 1) again();
  };
  watchers.add(again);
  return (changes, push = true) => {
    if (changes) remember({ offset: undefined, focus: undefined, ...changes }, { push });
    node.ariaBusy = "true";
    return again();
  };
}

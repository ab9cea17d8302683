// The screen with a run's findings, every figure, and how the run was made.

const PATIENCE_MS = 500; // a screen is up by then, if its first part is, and what is slow follows

offline("outline", () => DATA.results.outline);
offline("cautions", () => DATA.results.cautions);
offline("hunt", () => DATA.results.hunt);
offline("about", () => DATA.results.about);
offline("spending", () => DATA.results.spending);
offline("figure", ({ name }) => DATA.results.figure[name] ?? null);
offline("finding", ({ name }) => DATA.results.finding[name] ?? null);

/** A place for what an endpoint will give. `load()` fills it, and keeps it up to date. */
function slot(tag, properties, endpoint, params, draw) {
  const node = el(tag, { ...properties, ariaBusy: "true" });
  const failed = (error) => node.replaceChildren(problemNote(error));
  const once = () => watch(endpoint, params, (reply) => draw(node, reply))
    .catch(failed).finally(() => (node.ariaBusy = null));
  let loading;
  return Object.assign(node, { load: () => (loading ??= once()) });
}

/** One after another, since they share the server's cores; but one that comes into view goes at once. */
function loadSlots(slots, began) {
  const watcher = new IntersectionObserver((entries) =>
    entries.forEach(({ target, isIntersecting }) => isIntersecting && target.matches(".frame") && target.load()));
  slots.forEach((one) => watcher.observe(one));
  const all = slots.reduce((earlier, one) => earlier.then(() => one.isConnected && one.load()), Promise.resolve());
  all.then(() => watcher.disconnect());
  const waited = new Promise((enough) => setTimeout(enough, began + PATIENCE_MS - performance.now()));
  return LIVE ? Promise.race([all, waited]) : all;
}

function figureSlot(name, run, models, whenDrawn = () => {}) {
  return slot("div", { className: "frame" }, "figure", { run, name }, (node, data) => {
    whenDrawn(Boolean(data));
    if (data) mountFigure(node, data, { run, models });
  });
}

/** It names every column of its slice, and undoes whatever else was chosen in that figure. */
function findingHref(name, slice) {
  const kept = Object.entries(here().params).filter(([key]) => !key.startsWith(`${name}.`));
  const wanted = Object.entries(slice).map(([column, value]) => [`${name}.${column}`, String(value)]);
  return href("results", { ...Object.fromEntries([...kept, ...wanted]), figure: name });
}

function findingSlot(name, run) {
  return slot("li", {}, "finding", { run, name }, (node, found) => {
    node.hidden = !found;
    if (!found) return;
    const link = el("a", { href: findingHref(name, found.slice) }, found.claim);
    link.onclick = () => void (link.href = findingHref(name, found.slice)); // with the other figures as they now are
    node.replaceChildren(link, ` ${found.detail} `, found.caveat && el("strong", { className: "caveat" }, found.caveat),
      el("small", {}, found.setting));
  });
}

function drawCautions(node, cautions) {
  node.replaceChildren(...cautions.map(({ text, items }) => el("div", { className: "caution" },
    text, items.length > 0 && el("ul", { tabIndex: 0 }, items.map((item) => el("li", {}, item))))));
}

/** What a whole screen is laid out by. When a sweep changes that, the screen is drawn anew. */
async function layoutFrom(endpoint, params) {
  let first;
  await watch(endpoint, params, (reply) => {
    if (first === undefined) return void (first = reply);
    keepScroll();
    route();
  });
  return first;
}

screen("results", {
  title: "Results", place: 1,
  async show(root, { run, figure: wanted }) {
    const began = performance.now();
    const { name, models, figures } = await layoutFrom("outline", { run });
    const sections = new Map(figures.map(({ name: id, title }) => [id, el("section", { id }, el("h2", {}, title))]));
    const jump = (id, title) => Object.assign(el("a", { href: href("results", { figure: id }) }, title), {
      onclick(event) {
        event.preventDefault();
        remember({ figure: id });
        byId(id).scrollIntoView();
      },
    });
    const contents = new Map(figures.map((one) => [one.name, jump(one.name, one.title)]));
    const frames = new Map(figures.map((one) => [one.name, figureSlot(one.name, run, models, (drawn) => {
      sections.get(one.name).hidden = contents.get(one.name).hidden = !drawn;
    })]));
    sections.forEach((section, id) => section.append(frames.get(id)));
    const findings = new Map(figures.filter((one) => one.finds).map((one) => [one.name, findingSlot(one.name, run)]));
    const hunt = currentRun().hunted && slot("li", {}, "hunt", { run }, (node, found) => {
      node.hidden = !found;
      if (found) fill(node, linkTo(href("weaknesses"), found.claim), found.detail);
    });
    const cautions = slot("div", {}, "cautions", { run }, drawCautions);
    const byline = el("p", { className: "muted" }, "run ", mono(run));
    const about = slot("div", {}, "about", { run }, (node, facts) => {
      const size = `${plural(facts.answers - facts.failed, "answer")} from ${plural(models.length, "model")}`;
      fill(byline, `${size} · ${dayOf(facts.started)} · run `, mono(run));
      drawAbout(node, facts);
    });
    const spending = slot("div", { className: "scroll" }, "spending", { run }, drawSpending);
    root.append(
      el("header", {}, el("h1", {}, name), byline),
      el("section", { id: "findings" }, el("h2", {}, "Findings"), cautions,
        el("ul", { className: "findings" }, [...findings.values()], hunt),
        el("p", { className: "no-findings" }, "This run has no graded answers, so there is nothing to report."),
        el("p", { className: "note intervals" },
          "A 95% interval is the range in which the score on many more such programs would be expected to lie. " +
          "It takes into account that questions about one program are not independent.")),
      el("div", { className: "contents", role: "navigation", ariaLabel: "Figures" },
        [...contents.values()], jump("about", "The run")),
      ...sections.values(),
      el("section", { id: "about" }, el("h2", {}, "The run"), about, spending));
    const [first = [], ...rest] = figures.map((one) => [frames.get(one.name), findings.get(one.name)]);
    await (frames.get(wanted) ?? first[0])?.load();
    await loadSlots([...first, cautions, about, ...rest.flat(), hunt, spending].filter(Boolean), began);
    if (frames.has(wanted) || wanted === "about") byId(wanted)?.scrollIntoView();
  },
});

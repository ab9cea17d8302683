// The screen that sets one model beside another: two checkpoints, or the same name in two runs.

const VERDICTS = { regression: "worse", better: "better", unclear: "no clear change", ok: "no clear change" };

/** What the address leaves open: the last checkpoint against the first, or a model against its run before. */
function chosenSides(sides, params) {
  const inRun = sides.filter((side) => side.run === params.run);
  const others = sides.filter((side) =>
    side.run === (params.other_run ?? side.run) && side.model === (params.other_model ?? side.model));
  const inBoth = (side) => others.some((other) => other.model === side.model && other.run !== side.run);
  const ours = inRun.find((side) => side.model === params.model)
    ?? (params.other_run && inRun.findLast(inBoth)) ?? inRun.findLast((side) => side.step !== null) ?? inRun[0];
  const rest = others.filter((side) => side !== ours);
  const earlierSteps = rest.filter((side) => side.series === ours?.series && side.step < ours.step)
    .sort((a, b) => a.step - b.step);
  const namesakes = rest.filter((side) => side.model === ours?.model);
  const isOlder = (side) => side.started < ours.started;
  const liked = params.other_run && params.other_run !== params.run
    ? [namesakes[0], earlierSteps.at(-1)]
    : [earlierSteps[0], rest.find((side) => side.run === params.run), namesakes.find(isOlder)];
  return [ours, liked.find(Boolean) ?? rest[0]];
}

function sideChoosers(title, side, sides, prefix, choose) {
  const runs = new Map(sides.map((one) => [one.run, `${one.run.slice(0, 6)} · ${dayOf(one.started)} · ${one.name}`]));
  const models = sides.filter((one) => one.run === side.run).map((one) => one.model);
  return el("fieldset", {}, el("legend", {}, title), el("div", { className: "controls" },
    chooser("run", [...runs.keys()], side.run, (run) => runs.get(run),
      (run) => choose({ [`${prefix}run`]: run, [`${prefix}model`]: undefined })),
    chooser("model", models, side.model, String, (model) => choose({ [`${prefix}model`]: model }))));
}

function changesTable(figure) {
  const rate = (value) => (value === null ? "" : `${points(value)}%`);
  const flipped = (row, flip) =>
    linkTo(row[flip] && answersHref({ ...filterOf(figure, row), flip }), counted(row[flip]));
  const lines = figure.rows.map((row) => [
    labelOf(figure, row), flipped(row, "lost"), flipped(row, "gained"), rate(row.baseline_accuracy), rate(row.accuracy),
    el("b", { className: `change ${row.verdict}` }, VERDICTS[row.verdict] ?? row.verdict),
    row.detectable === null ? "" : `${points(row.detectable)} points`,
  ]);
  const names = ["questions", "lost", "gained", "baseline", "model", "verdict", "detectable drop"];
  return el("div", { className: "scroll changes" }, table(names, lines, (i) => i > 0));
}

function drawComparison(node, { figure, doubts, notes, refusal }) {
  if (refusal) return fill(node, el("p", { className: "caution" }, `${refusal}.`));
  const sentence = (text) => // unless it opens with a user's name
    `${text.replace(/^(the|their|there|run) /, (word) => word[0].toUpperCase() + word.slice(1))}.`;
  const frame = el("div");
  const count = (verdict) => figure.rows.filter((row) => row.verdict === verdict).length || "none";
  const listed = (texts) => el("ul", {}, texts.map((text) => el("li", {}, sentence(text))));
  fill(node,
    el("p", {}, `Of ${plural(figure.rows.length, "set")} of questions, the model is clearly better ` +
      `than the baseline in ${count("better")}, and clearly worse in ${count("regression")}.`),
    doubts.length > 0 && el("div", { className: "caution" }, "This comparison could miss a loss:", listed(doubts)),
    frame,
    el("section", {}, el("h2", {}, "The questions that flipped"),
      note("A question is lost if the model gets it right less often than the baseline does, and gained " +
        "if more often. Follow a count to read both answers. The detectable drop is the smallest that " +
        "this many questions would show four times in five."),
      changesTable(figure),
      notes.length > 0 && el("div", { className: "note" }, listed(notes))));
  const measured = figure.rows.find((row) => row.delta !== null);
  if (measured) mountFigure(frame, figure, { run: measured.run, models: [] });
}

screen("compare", {
  title: "Compare", place: 5, live: true,
  async show(root, params) {
    const sides = await layoutFrom("sides", {});
    const [ours, theirs] = chosenSides(sides, params);
    root.append(el("header", {}, el("h1", {}, "Side by side")));
    if (!ours || !theirs) {
      return root.append(note("There is nothing to set beside this yet. That takes a second model or run."));
    }
    const pair = { run: ours.run, model: ours.model, other_run: theirs.run, other_model: theirs.model };
    remember(pair); // so that a new checkpoint moves nobody
    const choose = (change) => go("compare", { ...pair, ...change });
    const swapped = { run: theirs.run, model: theirs.model, other_run: ours.run, other_model: ours.model };
    const modelsOf = (side) => sides.filter(({ run }) => run === side.run).map(({ model }) => model);
    const shared = ours.run === theirs.run ? [] : modelsOf(ours).filter((model) => modelsOf(theirs).includes(model));
    const inBoth = (model) => el("a", {
      href: href("compare", { ...pair, model, other_model: model }), ariaCurrent: String(model === ours.model),
    }, model);
    const result = slot("div", { className: "frame" }, "comparison", pair, drawComparison);
    root.append(
      el("div", { className: "sides" }, sideChoosers("Model", ours, sides, "", choose),
        sideChoosers("Baseline", theirs, sides, "other_", choose), button("Swap", () => choose(swapped))),
      el("div", { className: "contents", hidden: shared.length < 2 }, "In both runs", shared.map(inBoth)),
      el("section", {}, el("h2", {}, `${ours.model} against ${theirs.model}`), result));
    await result.load();
  },
});

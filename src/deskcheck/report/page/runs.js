// The screen with every run, and the account of one run at the foot of its results.

const plural = (count, noun) => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;
const dayOf = (seconds) => new Date(1000 * seconds).toLocaleString("sv").slice(0, 16);
const total = (rows, read) =>
  (rows.some((row) => read(row) !== null) ? rows.reduce((sum, row) => sum + read(row), 0) : null);
const gpuSeconds = (row) => row.loading_seconds + row.working_seconds + row.idle_seconds || null;
const countText = (count) => (count === null ? "" : counted(count));
const STATUS_NOTES = {
  stopped: "Its driver is gone. Run the sweep again to resume it.",
  interrupted: "Run the sweep again to resume it.",
  incomplete: "Requests failed, or a model was stopped. Run the sweep again to retry.",
};

function duration(seconds) {
  if (seconds === null) return "";
  const [whole, minutes] = [Math.max(0, Math.round(seconds)), Math.round(seconds / 60)];
  if (whole < 100) return `${whole} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** In the currency of the models' prices, which the store does not name. */
function costText(rows) {
  const cost = total(rows, (row) => row.cost);
  if (cost === null) return "";
  const text = cost && cost < 0.1 ? cost.toPrecision(2) : cost.toFixed(2);
  if (rows.some((row) => row.cost === null && row.completion_tokens !== null)) return `${text} for the priced models`;
  return rows.some((row) => row.estimated) ? `about ${text}` : text;
}

function drawSpending(node, rows) {
  const names = ["model", "prompt tokens", "completion tokens", "cost", "GPU time working", "loading", "idle"];
  const lines = rows.toSorted((a, b) => naturally(a.model, b.model)).map((row) => [
    row.model, countText(row.prompt_tokens), countText(row.completion_tokens), costText([row]),
    ...["working", "loading", "idle"].map((kind) => gpuSeconds(row) && duration(row[`${kind}_seconds`])),
  ]);
  const used = (_, i) => lines.some((line) => line[i]);
  const spent = table(names.filter(used), lines.map((line) => line.filter(used)), (i) => i > 0);
  fill(node, rows.length > 0 && [el("h3", {}, "What it took"), spent]);
}

function drawAbout(node, run) {
  const titled = (title, names, lines) => lines.length > 0 &&
    [el("h3", {}, title), el("div", { className: "scroll" }, table(names, lines, (i) => i === names.length - 1))];
  const models = run.models.toSorted((a, b) => naturally(a.model, b.model)).map((one) => [
    one.model, `${one.engine ?? ""} ${one.engine_version ?? ""}`, mono(one.revision?.slice(0, 12)), one.samples,
  ]);
  const left = run.exclusions.map((row) => [row.dataset, row.study, row.reason, counted(row.n)]);
  fill(node,
    facts([
      ["Status", `${run.status}, after ${plural(run.attempts, "attempt")}`],
      ["Studies", run.plans.map((plan) => `${plan.study} on ${plan.dataset}`).join(", ") || "none yet"],
      ["True answers", `from running the code on Python ${run.python_version}, in the ${run.sandbox} sandbox`],
      ["Version", `deskcheck ${run.deskcheck_version}`],
      ...(run.other_runs && !LIVE ? [["Other runs", `${run.other_runs} in this store; --run chooses one`]] : []),
    ]),
    titled("Not asked, commonest reasons first", ["dataset", "study", "reason", "n"], left),
    titled("Models", ["model", "engine", "revision", "samples"], models));
}

/** Requests also count authoring, repairs and labels, so they are not the answers. */
function liveProgress({ progress }) {
  if (!progress.length) return null;
  const [{ seconds_left, heard, plans_left, host }] = progress;
  const left = seconds_left - (Date.now() / 1000 - heard);
  const through = !plans_left && progress.every((row) => row.done + row.failed >= row.known);
  const ahead = left > 0 ? `About ${duration(left)} is left.` : "The time left is not known yet.";
  const lines = progress.map((row) => [
    row.model, el("progress", { max: row.known || 1, value: row.done, ariaLabel: `Requests of ${row.model}` }),
    `${counted(row.done)} of ${counted(row.known)}`, counted(row.failed), row.replicas,
  ]);
  return el("div", { className: "progress" },
    el("div", { className: "scroll" }, table(["model", "", "requests done", "failed", "replicas"], lines, (i) => i > 1)),
    note(`The driver is on ${host}. `, through ? "No request is waiting." : ahead,
      plans_left > 0 && " More questions are still being made."));
}

function runCard(run, earlier, spent) {
  const answered = run.answers - run.failed;
  const [all, names] = [answered + run.unanswered, run.models.map((one) => one.model).sort(naturally)];
  const tokens = total(spent, (row) => row.prompt_tokens + row.completion_tokens);
  const figures = [
    ["Answers", counted(answered) + (run.unanswered ? ` of ${counted(all)}` : "")],
    ["Failed requests", run.failed ? counted(run.failed) : ""],
    ["Tokens", countText(tokens)], ["Cost", costText(spent)], ["GPU time", duration(total(spent, gpuSeconds))],
  ].filter(([, value]) => value);
  const to = (name, text, more) => el("a", { href: href(name, { run: run.run, ...more }) }, text);
  return el("li", { className: "run-card", id: `run-${run.run}` },
    el("h2", {}, to("results", run.name), el("b", { className: `run-status ${run.status}` }, run.status)),
    note(`${dayOf(run.started)} · `, mono(run.run), " · ",
      names.length > 6 ? `${names.slice(0, 5).join(", ")} and ${names.length - 5} more` : names.join(", ")),
    el("div", { className: "split" },
      el("dl", {}, figures.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)))),
      el("div", { className: "run-links" }, to("results", "Results"), to("answers", "Answers"),
        earlier && to("compare", "Compare with the run before", { other_run: earlier.run }))),
    run.unanswered > 0 && el("progress", { max: all, value: answered, ariaLabel: "Answers stored" }),
    run.status === "running" ? liveProgress(run) : STATUS_NOTES[run.status] && note(STATUS_NOTES[run.status]));
}

screen("runs", {
  title: "Runs", place: 0, live: true,
  async show(root, { run }) {
    const began = performance.now();
    let runs = [], spent = new Map();
    const list = el("ul", { className: "runs" });
    const draw = () => redraw(list, runs.map((one, i) =>
      runCard(one, runs.slice(i + 1).find((other) => other.name === one.name), spent.get(one.run) ?? [])));
    const spending = slot("div", {}, "spending", {}, (_, rows) => {
      spent = Map.groupBy(rows, (row) => row.run);
      draw();
    });
    const training = el("section", { id: "all_history", hidden: true }, el("h2", {}, "Accuracy during training"));
    const down = button("Accuracy during training ↓", () => training.scrollIntoView());
    const chart = figureSlot("all_history", run, [], (drawn) => (training.hidden = down.hidden = !drawn));
    down.hidden = true;
    training.append(chart);
    root.append(el("header", { className: "split" }, el("h1", {}, "Runs"), down), list, spending, training);
    const again = await watch("runs", {}, (reply) => {
      runs = reply;
      draw();
    });
    // A driver that is killed writes nothing more, so no change in the store tells of it.
    const timer = setInterval(() => {
      if (!list.isConnected) clearInterval(timer);
      else if (!document.hidden && runs.some((one) => one.status === "running")) again().catch(() => {});
    }, 2 * PULSE_MS);
    await loadSlots([spending, chart], began);
  },
});

// Reviewing diagnoses. A review is a row of the file that `deskcheck review` takes, sent as it is made.

const CATEGORIES = Object.keys(DATA.meanings.category);
const queueOf = (params) => without(listParams(params), "sort", "offset", "focus");
let reviewer = preference("reviewer") ?? "";

function reviewerField() {
  const input = el("input", { name: "reviewer", value: reviewer, placeholder: "Your name", autocomplete: "name" });
  input.oninput = () => preference("reviewer", (reviewer = input.value));
  return [input, el("label", {}, "Reviewer ", input)];
}

async function drawReview(node, ways, code, answer, params) {
  const { keys, diagnosis, ours } = answer;
  const queue = queueOf(params);
  const upNext = api("unreviewed", { ...queue, after: keys.id });
  let { category, line } = diagnosis;
  let busy = false;
  const [name, signature] = reviewerField();
  const remark = el("input", { name: "note", placeholder: "A note, if you like", ariaLabel: "Note" });
  const [choices, lineText, outcome] = [el("div", { className: "categories" }), el("b", { id: "picked-line" }), el("div")];

  function pick(changes) {
    ({ category, line } = { category, line, ...changes });
    const choice = (one, i) => Object.assign(button([el("kbd", {}, String((i + 1) % 10)), ` ${spaced(one)}`], () => pick({ category: one })), {
      ariaPressed: String(one === category), title: meaningOf("category", one), onmousedown: (event) => event.preventDefault(),
    });
    redraw(choices, CATEGORIES.map(choice));
    const changed = category !== diagnosis.category || line !== diagnosis.line;
    [accepting.className, saving.className] = changed ? ["", "primary"] : ["primary", ""];
    accepting.disabled = changed; // or a slip of the finger would turn a correction into agreement
    fill(lineText, line ? `line ${line}` : "no line");
    markLine(code.children, line - 1, "picked");
  }

  function moveLine(by) {
    const filled = answer.code.flatMap((one, i) => (one.some(([kind, text]) => kind !== "comment" && text.trim()) ? i + 1 : []));
    const beyond = by > 0 ? filled.find((number) => number > (line ?? 0)) : filled.findLast((number) => number < (line ?? Infinity));
    pick({ line: beyond ?? line });
  }

  async function next() {
    const { id } = await upNext;
    if (node.isConnected) await (id ? go("answer", { id, ...queue, review: "on", back: params.back }) : go("review", queue));
  }

  /** "ok" agrees with our own finding, so it cannot undo an earlier correction. */
  async function store(chosen) {
    if (!reviewer.trim()) return fill(outcome, note("A review is stored under your name. Type it, then press Enter."), name.focus());
    if (busy) return;
    busy = true;
    const word = (aspect) => (chosen[aspect] === ours[aspect] && diagnosis[aspect] === ours[aspect] ? "ok" : String(chosen[aspect] ?? "none"));
    try {
      await post("review", {
        id: keys.id, reviewer, category: word("category"), line: word("line"), note: remark.value,
        our_category: ours.category, our_line: String(ours.line ?? ""),
      });
      await next();
    } catch (error) {
      fill(outcome, problemNote(error));
    }
    busy = false;
  }

  const save = () => store({ category, line });
  const [accepting, saving] = [button(keyed("Accept the diagnosis", "a"), save), button(keyed("Store my choice", "Enter"), save)];
  const once = (action) => (event) => event.repeat || action(); // a key that is held down must not judge the next ones
  const leave = () => (params.back ? backTo("answers", params.back) : go("review", queue));
  [name, remark].forEach((field) => onLeaving(field));
  onLineClick(code, (clicked) => pick({ line: clicked }));
  const picking = (action, ...given) => () => {
    document.activeElement.blur(); // or Enter would press whatever was clicked last, and store nothing
    action(...given);
  };
  const [down, up] = [picking(moveLine, 1), picking(moveLine, -1)];
  onKeys({
    ...Object.fromEntries(CATEGORIES.map((category, i) => [(i + 1) % 10, picking(pick, { category })])),
    ArrowDown: down, j: down, ArrowUp: up, k: up, x: picking(pick, { line: null }),
    a: once(() => accepting.click()), Enter: once(save), t: () => remark.focus(), n: next, p: () => history.back(), Escape: leave,
  });
  fill(node, el("section", { id: "review" }, el("h2", {}, "Your review"), choices,
    el("p", { className: "note" }, "The first wrong step is on ", lineText, ". ", el("kbd", {}, "↑"), " ", el("kbd", {}, "↓"),
      " or a click picks a line, and ", el("kbd", {}, "x"), " none."),
    el("div", { className: "actions" }, remark, el("kbd", {}, "t"), signature),
    el("div", { className: "actions" }, accepting, saving),
    outcome));
  pick({});
  const { reviewed, total: all } = await upNext;
  fill(ways, el("span", { className: "note", id: "place" }, `${counted(reviewed)} of ${counted(all)} reviewed`),
    button(keyed("Skip", "n"), next), button(keyed("Stop", "Esc"), leave));
}

function auditTable(rows) {
  const rate = (value, low, high) => [value === null ? "" : `${points(value)}%`, rangeText(low, high)];
  const lines = rows.map((row) => [
    row.reviewer, row.model, row.aspect, counted(row.reviewed), counted(row.n),
    ...rate(row.precision, row.ci_low, row.ci_high), ...rate(row.recall, row.recall_ci_low, row.recall_ci_high),
  ]);
  const heads = ["reviewer", "model", "what", "judged", "named", "precision", "95% interval", "recall", "95% interval"];
  return rows.length > 0 && [
    el("h2", {}, "How often the diagnoses were right"),
    el("div", { className: "scroll" }, table(heads, lines, (i) => i > 2)),
    note("“Named” counts the judged answers in which the diagnosis named a category or a line, and precision is the share of those " +
      "that the reviewer agreed with. Recall is the share of the reviewer's categories or lines that the diagnosis named too. " +
      "Accepting “unknown” or “no line” judges nothing."),
    note("These are rows of the view diagnosis_audit. They are fair estimates if the answers were taken in the order offered, and none was skipped."),
  ];
}

screen("review", {
  title: "Review", place: 6, live: true, offered: (run) => run.diagnosed,
  async show(root, params) {
    const queue = queueOf(params);
    const [name, signature] = reviewerField();
    const [filters, progress, audit] = [el("div", { className: "controls" }), el("div", { id: "queue" }), el("section", { id: "audit" })];
    let begin = () => {};
    onLeaving(name, (key) => key === "Enter" && begin());
    onKeys({ Enter: () => begin() });
    root.append(el("h1", {}, "Review diagnoses"),
      el("p", { className: "muted" }, "Diagnoses come in a random order. Accept each one, or pick the right category and line. " +
        "The figures then count your corrections."),
      filters, el("div", { className: "actions" }, signature), progress, audit);
    const change = (changes) => go("review", { ...queue, ...changes });
    await Promise.all([
      watch("choices", { run: params.run }, ({ model, study, category }) =>
        replaceControls(filters, filterControls(without(queue, "run"), { model, study, category }, change))),
      watch("audit", { run: params.run }, (rows) => fill(audit, auditTable(rows))),
      watch("unreviewed", queue, ({ id, reviewed, total: all, filters: steady }) => {
        begin = () => id && go("answer", { id, ...queue, review: "on" });
        const done = linkTo(reviewed > 0 && answersHref({ ...steady, search: queue.search, reviewed: true }), `${counted(reviewed)} of ${counted(all)} reviewed.`);
        redraw(progress, el("div", { className: "actions" },
          id && button(keyed(reviewed ? "Go on" : "Start", "Enter"), begin, "primary"), all ? done : "There are no diagnoses here."));
      }),
    ]);
    if (!reviewer) name.focus();
  },
});

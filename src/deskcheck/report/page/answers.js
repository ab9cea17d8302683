// The list of answers. browsing/selection.py says what each filter means.

const PAIRED_BY = ["other_model", "against", "arm"];
const UNPAIRED = { flip: undefined, other_run: undefined };
const NOT_FILTERS = ["run", "search", "sort", "offset", "focus"];
const ORDERS = { program: "program", model: "model", verdict: "verdict", "-tokens": "longest", tokens: "shortest", "-time": "newest", random: "random" };

/** How a paired list is worded: what it holds, the partner's column, and the tabs for gained and lost. */
function pairWords({ model = "each model", other_model, other_run, against, arm }) {
  const other = other_run && other_run !== here().params.run ? `${other_model} in run ${other_run.slice(0, 6)}` : other_model;
  if (other_model !== undefined) {
    return [`The answers of ${model} to the questions that ${other} also answered.`, other, `${model} does better`, `${other} does better`];
  }
  if (against === "original") {
    return ["Each answer to a perturbed question, beside the same model's answer to the original.", "on the original", "right only when perturbed", "right only on the original"];
  }
  if (against) return ["Each answer beside the same model's answer to the same call in Python.", "in Python", "better than in Python", "better in Python"];
  if (arm !== undefined) {
    return ["Wrong answers that were asked again, to see what mends them.", `asked again: ${arm}`, `mended by ${arm}, not by a retry`, "mended only by a retry"];
  }
  return null;
}

function tabsOf({ tabs }, params, change) {
  const sum = (...names) => names.reduce((n, name) => n + (tabs[name] ?? 0), 0);
  const [, , gained, lost] = pairWords(params) ?? [];
  const misses = ["wrong", "unparsed", "truncated"];
  const [column, offered] = gained
    ? ["flip", [[undefined, "all", sum("gained", "lost", "same")], ["gained", gained, sum("gained")], ["lost", lost, sum("lost")], ["same", "no difference", sum("same")]]]
    : ["verdict", [[undefined, "all", sum("correct", ...misses)], ...Object.entries(VERDICT_NAMES).map(([verdict, name]) =>
      [verdict, name, verdict === "incorrect" ? sum(...misses) : sum(verdict)])]];
  const needless = (value, n) => !gained && (value === "incorrect" ? misses.some((miss) => sum(miss) === n) : value && !n);
  const shown = offered.filter(([value, , n]) => value === params[column] || !needless(value, n));
  return el("div", { className: "tabs" }, shown.map(([value, name, n]) =>
    Object.assign(button([name, " ", el("b", {}, counted(n))], () => change({ [column]: value })), { ariaPressed: String(value === params[column]) })));
}

function answersTable({ rows }, params, change) {
  const [, partner] = pairWords(params) ?? [];
  const kept = without(params, "offset", "focus");
  const clipped = (text) => el("code", { title: text ?? "" }, text);
  const head = (text, name) => sortingHead(text, name, partner ? "" : "program", change);
  const perturbed = (row) => row.perturbation ?? (row.variant === "original" ? row.input_kind.replace("regular", "") : row.variant);
  const asked = (row) => distinct([row.study, row.task === "output" ? row.study : row.task, row.style]).join(" · ");
  const line = (row, place) => {
    const link = el("a", { href: href("answer", { id: row.id, at: Number(params.offset ?? 0) + place, ...kept }), title: row.problem }, row.problem);
    return [
      verdictSign(row.verdict), named(link, row.id), el("span", { title: row.model }, row.model),
      el("span", { className: "muted" }, asked(row),
        perturbed(row) && el("span", { className: "tag", title: meaningOf("perturbation", row.perturbation) }, perturbed(row))),
      clipped(row.input), clipped(row.expected), row.answer === null ? el("i", { className: "muted" }, VERDICT_NAMES[row.verdict]) : clipped(row.answer),
      partner ? [verdictSign(row.other.verdict), " ", clipped(row.other.answer)]
        : el("span", { title: meaningOf("category", row.category), className: row.category === "unknown" ? "muted" : "" }, spaced(row.category ?? "")),
      row.tokens === null ? "" : counted(row.tokens),
    ];
  };
  const heads = ["", head("program", "program"), head("model", "model"), "question", "input", "true answer", "answer",
    partner ?? (rows.some((row) => row.category) ? head("category", "verdict") : ""), head("tokens", "tokens")];
  return linkedTable(heads, rows.map(line), partner ? "answers paired" : "answers");
}

function countNote({ total: n, held, searched, program, sampled }, params, change) {
  const asText = () => change({ search: `"${params.search.trim()}"` }).then(route);
  const parts = [el("b", { id: "matching" }, plural(n, params.verdict === "failed" ? "failed request" : "answer")), searched < 1 ? " so far. " : ". "];
  if (!LIVE && held < n) parts.push(`This file holds ${counted(held)} of them, and `, mono("deskcheck view"), " shows them all. ");
  if (sampled) parts.push("Only the answers in this file are counted. ");
  if (searched < 1) parts.push(`Searched ${Math.floor(100 * searched)}% of the responses… `);
  if (program) parts.push("That is a program's name. ", button("Search for it as text", asText, "link"), " ");
  const terms = Object.entries(params).filter(([column, value]) => meaningOf(column, value));
  return el("p", { className: "note", ariaLive: "polite" }, parts, pairWords(params)?.[0], " ",
    terms.map(([column, value]) => `“${value}”: ${meaningOf(column, value)}. `));
}

function termsNote({ rows }, { perturbation }) {
  const names = distinct(rows.map((row) => row.perturbation)).filter((name) => name !== perturbation && meaningOf("perturbation", name));
  const term = (name) => el("span", {}, el("span", { className: "tag" }, name), ` ${meaningOf("perturbation", name)}`);
  return names.length > 0 && el("p", { className: "controls" }, names.map(term));
}

screen("answers", {
  title: "Answers", place: 2,
  async show(root, { run }) {
    let choices = {};
    const [controls, list] = [el("div", { id: "filters", className: "controls" }), el("div", { id: "list" })];
    const drawControls = () => {
      const { params } = here();
      const orders = distinct([undefined, ...Object.keys(ORDERS).filter((name) => LIVE || name !== "-time"), params.sort]);
      replaceControls(controls, [
        filterControls(without(params, ...NOT_FILTERS, pairWords(params) ? "flip" : "verdict"), choices, change),
        chooser("order", orders, params.sort, (name) => (name ? (ORDERS[name] ?? name) : "usual"), (sort) => change({ sort })),
      ]);
    };
    const reload = liveList(list, "answers", (reply) => {
      const { params } = here();
      redraw(list,
        el("div", { className: "split" }, tabsOf(reply, params, change),
          reply.diagnosed && linkTo(href("review", queueOf(params)), "Review these diagnoses")),
        countNote(reply, params, change), termsNote(reply, params),
        reply.rows.length > 0 && answersTable(reply, params, change), pager(reply.held ?? reply.total, reply.size, change));
    });
    const change = (...changes) => {
      const drawn = reload(...changes);
      drawControls();
      return drawn;
    };
    const search = searchBox("Search programs, code and responses", change);
    root.append(el("header", { className: "split" }, el("h1", {}, "Answers"), search), controls, list);
    if (!LIVE && DATA.answers.rows.length < DATA.answers.total) {
      const held = DATA.answers.rows.filter((row) => row.verdict !== "failed").length;
      root.append(el("p", { id: "sample", className: "note" },
        `This file holds a sample: ${counted(held)} of the run's ${counted(DATA.answers.total - DATA.answers.failed)} answers. ` +
        "It favours incorrect ones and is spread over the figures' groups, so its shares are not rates."));
    }
    if (!LIVE && DATA.answers.untraced) root.append(note(`True traces are missing, because ${DATA.answers.untraced}.`));
    await Promise.all([reload(), watch("choices", { run }, (reply) => ((choices = reply), drawControls()))]);
  },
});

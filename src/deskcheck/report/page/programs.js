// The list of programs, and the page of one: its questions against the models.

const inRunOrder = (names) => distinct(names).sort(naturally);

function shareCell(tally) {
  if (!tally) return "";
  const cell = el("span", { className: "share", title: `${tally.model}: ${tally.hits} of ${tally.n} right` }, `${tally.hits}/${tally.n}`);
  cell.style.setProperty("--missed", `${100 - (100 * tally.hits) / tally.n}%`);
  return cell;
}

function programsTable({ rows }, change) {
  const models = inRunOrder(rows.flatMap((row) => row.models.map((one) => one.model)));
  const link = (dataset, problem) => {
    const focus = `${dataset} ${problem}`;
    return named(linkTo(href("program", { dataset, problem, back: queryOf({ ...here().params, focus }) }), problem), focus);
  };
  const line = ({ dataset, problem, n, share, models: tallies }) => [
    link(dataset, problem), dataset, counted(n), `${points(share, false, 0)}%`,
    ...models.map((model) => shareCell(tallies.find((one) => one.model === model))),
  ];
  const head = (name) => sortingHead(name, name, "right", change);
  return el("div", { className: "scroll" }, linkedTable([head("program"), "dataset", head("answers"), head("right"), ...models], rows.map(line), "programs"));
}

screen("programs", {
  title: "Programs", place: 3, live: true,
  async show(root, { run }) {
    let choices = {};
    const [controls, list] = [el("div", { id: "filters", className: "controls" }), el("div", { id: "list" })];
    const drawControls = () => replaceControls(controls, filterControls(without(here().params, ...NOT_FILTERS), choices, change));
    const reload = liveList(list, "programs", (reply) => redraw(list,
      note(el("b", { id: "matching" }, plural(reply.total, "program")),
        ". Each cell counts right answers over all the chosen questions. It is a way to find hard programs, and not a score."),
      reply.rows.length > 0 && programsTable(reply, change), pager(reply.total, reply.size, change)));
    const change = (...changes) => {
      const drawn = reload(...changes);
      drawControls();
      return drawn;
    };
    root.append(el("header", { className: "split" }, el("h1", {}, "Programs"), searchBox("Search for a program", change)), controls, list);
    await Promise.all([reload(), watch("choices", { run }, (reply) => ((choices = without(reply, "perturbation", "category")), drawControls()))]);
  },
});

function questionsTable(questions) {
  const models = inRunOrder(questions.flatMap((row) => row.answers.map((one) => one.model)));
  const sign = ({ id, model, verdict, answer }) => {
    const title = `${model}: ${answer ?? VERDICT_NAMES[verdict]}`;
    const link = el("a", { href: answerHref(id), className: `sign ${verdict}`, title, ariaLabel: `${VERDICT_NAMES[verdict]}. ${title}` }, VERDICT_SIGNS[verdict]);
    return named(link, id);
  };
  const kindOf = (row) => (row.variant === "original" && row.input_kind !== "regular" ? ["input_kind", row.input_kind] : ["variant", row.variant]);
  const line = (row, i, rows) => {
    const [column, name] = kindOf(row);
    const repeated = i > 0 && kindOf(rows[i - 1])[1] === name;
    return el("tr", {},
      el("td", {}, name, !repeated && el("span", { className: "muted" }, " ", meaningOf(column, name))),
      el("td", {}, mono(row.input)), el("td", {}, mono(row.expected)),
      models.map((model) => el("td", { className: "signs" }, row.answers.filter((one) => one.model === model).map(sign))));
  };
  const groups = Map.groupBy(questions, (row) => distinct([row.study, row.task, row.style]).join(" · "));
  const means = (row) => ["task", "style"].map((column) => meaningOf(column, row[column])).filter(Boolean).join("; ");
  const heading = (name, row) => el("tr", {}, el("th", { colSpan: 3 + models.length }, el("b", {}, name), " ", means(row)));
  return el("table", { className: "questions" },
    el("thead", {}, el("tr", {}, ["variant or input", "call", "true answer"].map((name) => el("th", {}, name)),
      models.map((model) => el("th", { className: "signs" }, model)))),
    [...groups].map(([name, rows]) => el("tbody", {}, heading(name, rows[0]), rows.map(line))));
}

screen("program", {
  title: "Program", live: true, under: () => "programs",
  async show(root, { run, dataset, problem, back }) {
    const [code, questions] = [el("div"), el("div", { id: "questions" })];
    root.append(el("header", { className: "split" },
      el("div", {}, el("h1", {}, problem), el("p", { className: "muted" }, dataset)), linkTo(answersHref({ dataset, problem }), "Its answers as a list")),
    el("div", { className: "program" }, code, questions));
    onKeys({ Escape: () => backTo("programs", back) });
    await watch("program", { run, dataset, problem }, (reply) => {
      if (!code.hasChildNodes()) fill(code, reply.variant !== "original" && note(`The variant ${reply.variant}:`), codeBlock(reply.code));
      const legend = Object.keys(without(VERDICT_NAMES, "incorrect")).map((verdict) => el("span", {}, verdictSign(verdict), ` ${VERDICT_NAMES[verdict]}`));
      const { scrollLeft = 0, scrollTop = 0 } = questions.querySelector(".scroll") ?? {};
      redraw(questions, el("p", { className: "controls" }, legend), el("div", { className: "scroll" }, questionsTable(reply.questions)),
        reply.total > reply.questions.length && note(`These are the first ${counted(reply.questions.length)} of ${plural(reply.total, "question")}.`));
      questions.querySelector(".scroll").scrollTo(scrollLeft, scrollTop);
    });
  },
});

// The hunts' finds: each failing call beside the nearest one that the model gets right.

const wrongIn = ({ failure_rate, n }) => `wrong in ${Math.round(failure_rate * n)} of ${n}`;

function transferText(other) {
  if (other.transfers === null) return "It gave too few readable answers to tell whether it shares this.";
  const passing = other.passing_accuracy === null ? "" : `, and right in ${points(other.passing_accuracy, false, 0)}% of the passing call's`;
  return `${other.transfers ? "Shares it" : "Does not share it"}: ${wrongIn(other)} samples of the failing call${passing}.`;
}

function findCard(find, open) {
  const variant = (name) => [name, meaningOf("variant", name) && el("small", {}, meaningOf("variant", name))];
  const side = (text, id) => linkTo(answerHref(id), text);
  const calls = table(["", "call", "program", "true result", "the model's answer"], [
    [side("Fails", find.id), mono(find.failing_input), variant(find.variant), mono(find.expected),
      [mono(find.answer, "slip"), ` (${wrongIn(find)} fresh samples)`]],
    find.passing_input !== null &&
      [side("Passes", find.passing_id), mono(find.passing_input), variant(find.passing_variant), mono(find.passing_expected), "right"],
  ].filter(Boolean));
  const card = el("details", { className: "weakness", open },
    el("summary", {}, `${find.model} on ${find.problem}: `, mono(find.failing_input)),
    codeBlock(find.code, find.lines), find.setup && el("pre", { className: "passage" }, find.setup), el("div", { className: "scroll" }, calls),
    facts([
      find.passing_input === null && ["Partner", "None was found that the model gets right."],
      find.lines.length > 0 && ["Only the failing call runs", `line${find.lines.length > 1 ? "s" : ""} ${find.lines.slice(0, 20).join(", ")}`],
      find.operations.length > 0 && ["Only the failing call meets", find.operations.map((one) => el("div", {}, one))],
      ...find.others.map((other) => [other.other_model, transferText(other)]),
      !LIVE && ["Open it", mono(`deskcheck show ${find.id}`)],
    ].filter(Boolean)));
  return named(card, find.id);
}

screen("weaknesses", {
  title: "Weaknesses", place: 4, offered: (run) => run.hunted,
  async show(root) {
    const list = el("div", { id: "weaknesses" });
    const change = liveList(list, "weaknesses", ({ hunts, finds, size }) => {
      const was = new Map([...list.querySelectorAll(".weakness")].map((card) => [card.dataset.name, card.open]));
      const all = hunts.reduce((n, row) => n + row.weaknesses, 0);
      const counts = ["programs", "weak_programs", "unfinished", "n", "unparsed", "truncated"];
      const heads = ["model", "dataset", "style", "programs", "with a weakness", "unfinished", "questions", "unreadable", "cut off"];
      const lines = hunts.map((row) => [row.model, row.dataset, row.style, ...counts.map((name) => counted(row[name]))]);
      fill(list, el("p", {}, `The hunt confirmed ${counted(all)} weakness${all === 1 ? "" : "es"}.`,
        !LIVE && finds.length < all && [` This file holds ${finds.length}, and `, mono("deskcheck view"), " shows them all."]),
      el("div", { className: "scroll" }, table(heads, lines, (i) => i > 2)),
      note("“With a weakness” counts the programs in which at least one was confirmed. “Unfinished” counts those whose hunt " +
        "stopped early, and which may have more."),
      finds.map((find, i) => findCard(find, was.get(find.id) ?? i < 3)), LIVE && pager(all, size, change));
    });
    root.append(el("h1", {}, "Weaknesses"),
      el("p", { className: "muted" }, "The hunt seeks inputs on which a model keeps failing, makes them as small as it can, and pairs each " +
        "with the nearest call that the model gets right. Each such input is a weakness. The hunt's questions count in no accuracy."), list);
    if (currentRun().hunted) await change();
    else fill(list, el("p", {}, "This run had no hunt."));
  },
});

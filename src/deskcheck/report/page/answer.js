// One answer: its code and true trace on the left, and what the model said on the right.

const ROLES = { prompt: "Next prompt", reasoning: "Reasoning", response: "Response", call: "Tool call", result: "Tool result", restatement: "Restated answer" };
const PARTNERS = {
  original: ["Beside the original", "original call"], nearest: ["Beside the most similar implementation", "call there"],
  passing: ["Beside the call that the model gets right", "passing call"], failing: ["Beside the call that the model keeps failing", "failing call"],
};
const EXPLAINED = { Category: "category", Method: "method", "Explains the answer": "explains", "Mended when told": "mended" };
let lastPage = {}; // of the list. It stays as it was, so that new answers do not move the reader

const listParams = (params) => without(params, "id", "at", "step", "review", "back");
const pageOf = (at) => (at > 0 ? at - (at % (lastPage.size ?? HELD_PAGE)) : 0);
/** The query of the list that an answer was opened from, at that answer. */
const placeInList = (params) => queryOf({ ...listParams(params), offset: pageOf(params.at) || undefined, focus: params.id });
const keyed = (text, key) => [text, " ", el("kbd", {}, key)];

async function pageAround(params, at, renew = false) {
  const list = queryOf(listParams(params));
  if (renew || lastPage.list !== list || !lastPage.rows[at - lastPage.offset]) {
    const offset = pageOf(at);
    lastPage = { ...(await api("answers", { ...listParams(params), offset })), list, offset };
  }
  return lastPage;
}

/** The ways to the answers before and after it in the list that it was opened from, and back to that. */
async function drawNeighbours(node, params) {
  const draw = (at, ...parts) => {
    const back = () => backTo("answers", placeInList({ ...params, at }));
    fill(node, parts, button(keyed("All answers", "Esc"), back));
    onKeys({ Escape: back });
  };
  draw(params.at);
  if (!(params.at >= 0)) return;
  const placeIn = (page) => page.rows.findIndex((row) => row.id === params.id);
  let page = await pageAround(params, Number(params.at));
  if (page.rows[params.at - page.offset]?.id !== params.id) page = await pageAround(params, Number(params.at), true);
  if (!node.isConnected) return;
  const at = placeIn(page) < 0 ? Number(params.at) : page.offset + placeIn(page);
  const count = page.held ?? page.total;
  const move = (to) => async () => {
    const { rows, offset } = to >= 0 && to < count ? await pageAround(params, to) : { rows: [] };
    if (rows[to - offset]) go("answer", { id: rows[to - offset].id, at: to, ...listParams(params) }, { replace: true });
  };
  draw(at, el("span", { className: "note", id: "place" }, `${counted(at + 1)} of ${counted(count)}`),
    Object.assign(button(keyed("Previous", "p"), move(at - 1)), { disabled: at === 0 }),
    Object.assign(button(keyed("Next", "n"), move(at + 1)), { disabled: at + 1 >= count }));
  onKeys({ p: move(at - 1), n: move(at + 1) });
}

function aboutAnswer({ keys, tokens }) {
  const program = LIVE && !keys.study.startsWith(":")
    ? href("program", { run: keys.run, dataset: keys.dataset, problem: keys.problem }) : answersHref({ problem: keys.problem });
  const told = ["dataset", "study", "task", "style", "variant", "input_kind"].filter((column) => !["original", "regular"].includes(keys[column]));
  const tag = (column) => el("span", { title: meaningOf(column, keys[column]) }, `${spaced(column)} `, el("b", {}, keys[column].replace(/^:/, "")));
  return [
    el("h1", { id: "answer-title" }, verdictBadge(keys.verdict), ` ${keys.model} on `, linkTo(program, keys.problem)),
    el("p", { className: "controls" }, told.map(tag), keys.sample_index > 0 && el("span", {}, `sample ${keys.sample_index}`),
      tokens !== null && el("span", {}, plural(tokens, "token")), mono(`deskcheck show ${keys.id}`)),
  ];
}

/** With the words that the list was searched for marked. */
function withFound(text = "") {
  const sought = (here().params.search ?? "").trim().replace(/^"(.+)"$/s, "$1");
  if (!sought) return text;
  const parts = text.split(new RegExp(`(${sought.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i"));
  return parts.length > 2000 ? text : parts.map((part, i) => (i % 2 ? el("mark", { className: "found" }, part) : part));
}

function dialogue(passages, promptOpen) {
  return passages.map(({ role, parts: [before, claim, after] }, place) => {
    const text = el("pre", { className: `passage ${role}`, tabIndex: 0 }, withFound(before), claim && el("mark", {}, claim), withFound(after));
    if (role === "prompt" && place === 0) return el("details", { open: promptOpen }, el("summary", {}, "Prompt"), text);
    const length = [before, claim, after].join("").length;
    const expand = () => (more.textContent = text.classList.toggle("whole") ? "Collapse" : "Expand");
    const more = button("Expand", expand, "link");
    return [el("h3", { className: "split" }, ROLES[role], length > 1500 && el("span", {}, `${plural(length, "character")} · `, more)), text];
  });
}

function partnerSection({ keys, facts: stated, partner }) {
  const perturbation = keys.variant === "original" ? keys.input_kind === "mutated" && "inputs" : keys.variant;
  const meaning = perturbation && meaningOf("perturbation", perturbation.replace("+renamed", ""));
  const defined = keys.perturbed && perturbation && note(el("b", {}, perturbation), meaning ? `: ${meaning}.` : " is the name of this rewrite.");
  if (!partner) return defined && el("section", { id: "partner" }, el("h2", {}, "Perturbation"), defined, note("The model has no answer to the original in this run."));
  const [title, name] = PARTNERS[partner.kind];
  const lines = partner.difference.map(([kind, line]) => el("div", { className: kind }, pieces(line)));
  const asked = (one) => distinct([one.study, one.task, one.style, partner.kind === "nearest" && one.variant]).filter(Boolean).join(" · ");
  const call = Object.fromEntries(stated).Call;
  return el("section", { id: "partner" }, el("h2", {}, title), defined,
    facts([
      ...(partner.call === call ? [] : [[`The ${name}`, el("pre", {}, partner.call)]]),
      ["Its true answer", el("pre", {}, partner.expected)],
      ["The model on it", [verdictBadge(partner.verdict), " ", mono(partner.answer), " ", answerHref(partner.id) && linkTo(answerHref(partner.id), "Open")]],
      ...(asked(partner) === asked(keys) ? [] : [["Asked as", asked(partner)]]),
    ]),
    lines.length > 0 && el("div", { className: "code difference", tabIndex: 0 }, lines));
}

function repairsSection({ repairs }) {
  const attempt = ({ arm, verdict, answer, gives_away, passages }) => el("details", { className: "repair" },
    el("summary", {}, verdictBadge(verdict), " ", el("b", {}, arm), gives_away && el("span", { className: "tag" }, "was told the answer"),
      meaningOf("arm", arm) && ` (${meaningOf("arm", arm)})`, answer && ": ", mono(answer)),
    gives_away && note("The value that it was told is the answer itself, so this attempt counts in no rate."), dialogue(passages, false));
  return repairs.length > 0 && el("section", { id: "repairs" }, el("h2", {}, "Asked again"), repairs.map(attempt));
}

function othersSection(id, title, others, name) {
  const line = (other) => [verdictSign(other.verdict), linkTo(answerHref(other.id), name(other)), mono(other.expected), mono(other.answer)];
  const made = table(["", "", "true answer", "answer"], others.map(line));
  return others.length > 0 && el("section", { id, className: "others" }, el("h2", {}, title), made);
}

/** Underlines the stretch of a long value in which it parts from another. */
function apartFrom(text, other) {
  const [ours, theirs] = [[...text], [...other]];
  const shared = (a, b) => a.concat(null).findIndex((character, i) => character !== b[i]);
  const start = shared(ours, theirs);
  const end = ours.length - shared(ours.slice(start).reverse(), theirs.slice(start).reverse());
  if (ours.length < 20 || end - start > ours.length / 2) return text;
  return [ours.slice(0, start).join(""), el("u", {}, ours.slice(start, end).join("")), ours.slice(end).join("")];
}

function verdictFacts({ keys, facts: stated }) {
  const { "True answer": expected, "Model's answer": given } = Object.fromEntries(stated);
  const compared = keys.verdict === "wrong" && expected && { "True answer": given, "Model's answer": expected };
  const value = (name, text) => el("pre", { className: name === "Model's answer" ? `said ${keys.verdict}` : "" },
    compared?.[name] ? apartFrom(text, compared[name]) : text);
  return stated.length > 0 && facts(stated.map(([name, text]) => [name, value(name, text)]));
}

function diagnosisFacts({ diagnosis, findings }) {
  const explained = findings.map(([name, text]) => {
    const means = meaningOf(EXPLAINED[name], diagnosis[EXPLAINED[name]]);
    return [name, means ? [el("b", {}, text), `: ${means}`] : text];
  });
  return facts(explained.toSpliced(1, 0, ...(diagnosis.line ? [["Line", String(diagnosis.line)]] : [])));
}

screen("answer", {
  title: "Answer", under: (params) => (params.review ? "review" : "answers"),
  load: ({ id }) => api("answer", { id }),
  async show(root, params, answer) {
    const { keys, diagnosis } = answer;
    if (keys.run !== params.run) return go("answer", { ...params, run: keys.run }, { replace: true });
    const code = codeBlock(answer.code, [diagnosis?.line]);
    const [ways, found, related, trace] = ["ways", "diagnosis", "related", "trace"].map((id) => el("div", { id }));
    const reviewing = LIVE && params.review && diagnosis;
    const evident = answer.vm || ["output", "input", "state"].includes(keys.task); // or else only the prompt says what is asked
    const [partner, review] = [el("div"), el("div")];
    root.append(
      el("header", { className: "split" }, el("div", {}, aboutAnswer(answer)), Object.assign(ways, { className: "actions" })),
      el("div", { className: "panes" },
        el("div", { className: "brief" }, verdictFacts(answer), found),
        el("div", { className: "run" }, el("h2", {}, "Code"), code, review,
          el("h2", {}, answer.vm ? "The machine and the model" : keys.task === "input" ? "True trace, for the right answer" : "True trace"), trace, partner),
        el("div", { className: "words" },
          el("section", { id: "dialogue" }, el("h2", {}, "What the model said"),
            answer.history && el("details", {}, el("summary", {}, "Messages before the prompt"), el("pre", { className: "passage" }, answer.history)),
            dialogue(answer.passages, !evident)),
          related)));
    for (const passage of root.querySelectorAll("#dialogue .passage:has(mark)")) {
      passage.scrollTop = (passage.querySelector(".found") ?? passage.querySelector("mark")).offsetTop - passage.clientHeight / 3;
    }

    let drawn;
    const drawRest = (now) => {
      const rest = JSON.stringify([now.findings, now.partner, now.repairs, now.others, now.same_call]);
      if (drawn === (drawn = rest)) return;
      const open = [...related.querySelectorAll("details")].map((one) => one.open);
      const start = () => go("answer", { ...without(here().params, "at", "sort"), review: "on", back: placeInList(params) });
      if (LIVE && now.diagnosis && !reviewing) onKeys({ r: start });
      fill(found, now.diagnosis && el("section", {},
        el("h2", { className: "split" }, "Diagnosis", LIVE && !reviewing && button(keyed("Review", "r"), start)), diagnosisFacts(now)));
      fill(partner, partnerSection(now));
      fill(related, repairsSection(now),
        othersSection("same-call", "The same input, in other implementations and probes", now.same_call, (one) => `${one.variant} · ${one.task}`),
        othersSection("others", "Other answers to this question", now.others, (one) => one.model + (one.sample_index ? `, sample ${one.sample_index}` : "")));
      related.querySelectorAll("details").forEach((one, i) => (one.open = open[i] ?? false));
    };
    drawRest(answer);
    visit.watchers.add(() => api("answer", { id: keys.id }).then(drawRest));
    const traced = async () => {
      if (answer.vm) return drawMachine(trace, answer.vm);
      fill(trace, note("Running the call…"));
      const steps = await api("trace", { id: keys.id }).catch((error) => ({ steps: [], caveat: error.message }));
      const stepToLine = trace.isConnected && drawTrace(trace, code, steps, diagnosis?.step);
      if (stepToLine && !reviewing) onLineClick(code, stepToLine); // in a review, a click picks the line
    };
    await Promise.all([traced(), reviewing ? drawReview(review, ways, code, answer, params) : drawNeighbours(ways, params)]);
  },
});

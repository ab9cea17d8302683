// How the one-file report answers what the viewer would ask its server about answers.

const HELD = new Map(DATA.answers?.rows.map((row) => [row.id, row]));
const TALLIES = DATA.answers?.tallies.map(({ columns, rows }) => rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]]))));
const HELD_PAGE = 50;
const HELD_ORDERS = {
  program: ["problem", "study", "model"], model: ["model", "problem"], verdict: ["verdict", "category"], tokens: ["tokens"], random: [],
};

const agrees = (row, filters) => Object.entries(filters).every(([column, value]) =>
  column === "verdict" && value === "incorrect" ? !["correct", "failed"].includes(row.verdict) : String(row[column] ?? "") === value);

function textOf(row) {
  const { code, facts: stated, passages } = row.detail;
  row.text ??= [
    row.problem, ...stated.map(([, text]) => text), ...code.map((line) => line.map(([, text]) => text).join("")),
    ...passages.filter(({ role }) => role !== "prompt").map(({ parts }) => parts.join("")),
  ].join("\n").toLowerCase();
  return row.text;
}

/** As viewer/search.py. */
function searchHeld(rows, typed) {
  const trimmed = typed.trim().toLowerCase();
  const text = trimmed.match(/^"(.+)"$/s)?.[1] ?? trimmed;
  const named = (row) => row.problem.toLowerCase() === trimmed;
  if (DATA.answers.programs.includes(trimmed) || rows.some(named)) return [rows.filter(named), true];
  return [rows.filter((row) => (text.length >= 6 && row.id.startsWith(text)) || textOf(row).includes(text)), false];
}

/** The run's own groups of answers, each with its count, if they tell these filters apart. */
function trueGroups(filters, paired) {
  return TALLIES.find(([first]) =>
    "flip" in first === paired && first.against === filters.against && Object.keys(filters).every((name) => name in first));
}

function inOrder(sort, paired) {
  const sign = sort.startsWith("-") ? -1 : 1;
  const columns = HELD_ORDERS[sort.replace(/^-/, "") || "program"] ?? [];
  const differing = (a, b) => (paired && !sort ? (a.flip === "same") - (b.flip === "same") : 0);
  return (a, b) => differing(a, b) ||
    sign * columns.reduce((found, column) => found || naturally(a[column] ?? "", b[column] ?? ""), 0) || (a.id < b.id ? -1 : 1);
}

offline("answers", ({ search = "", sort = "", offset = 0, ...params }) => {
  const paired = PAIRED_BY.some((name) => name in params);
  const tab = paired ? "flip" : "verdict";
  const filters = without(params, "run", "other_run", tab);
  const inTab = (row) => (tab in params ? agrees(row, { [tab]: params[tab] }) : row.verdict !== "failed");
  const every = [...HELD.values()].flatMap((row) => (paired ? row.pairs.map((pair) => ({ ...row, ...pair })) : row));
  const chosen = every.filter((row) => agrees(row, filters));
  const [found, program] = search.trim() ? searchHeld(chosen, search) : [chosen, false];
  const groups = search.trim() ? null : trueGroups(filters, paired)?.filter((group) => agrees(group, filters));
  const tabs = {};
  for (const row of groups ?? found) tabs[row[tab]] = (tabs[row[tab]] ?? 0) + (row.n ?? 1);
  const rows = found.filter(inTab).sort(inOrder(sort, paired));
  return {
    rows: rows.slice(Number(offset), Number(offset) + HELD_PAGE).map((row) => without(row, "detail", "text")),
    total: groups ? groups.filter(inTab).reduce((n, group) => n + group.n, 0) : rows.length,
    held: rows.length, size: HELD_PAGE, tabs, program, searched: 1, sampled: !groups && HELD.size < DATA.answers.total,
  };
});

offline("choices", () => {
  const groups = trueGroups({}, false) ?? [...HELD.values()];
  const columns = ["model", "dataset", "study", "task", "style", "language", "input_kind", "perturbation", "category"];
  return Object.fromEntries(columns.map((column) => [column, distinct(groups.map((group) => group[column])).filter(Boolean)]));
});

offline("answer", ({ id }) => {
  if (HELD.has(id)) return HELD.get(id).detail;
  throw new Error(`This file does not hold the answer ${id}. \`deskcheck view\` and \`deskcheck show\` open any answer.`);
});
offline("trace", ({ id }) => HELD.get(id).detail.trace);
offline("weaknesses", () => DATA.weaknesses);

/** Null for one that this page cannot open. */
const answerHref = (id) => (LIVE || HELD.has(id) ? href("answer", { id }) : null);

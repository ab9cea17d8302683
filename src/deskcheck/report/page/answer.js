// One failure: its code and true trace on the left, and what the model said on the right.

function openAnswer(failures, place) {
  const dialog = byId("answer");
  const failure = failures[place];
  const { keys } = failure;
  const go = (to) => to >= 0 && to < failures.length && openAnswer(failures, to);
  const run = failure.vm ? machineRun(failure) : pythonRun(failure);
  const about = [keys.dataset, keys.study, keys.task, keys.style, keys.variant, keys.input_kind];
  const title = el("h2", { id: "answer-title", tabIndex: -1 }, `${keys.model} on ${keys.problem}`);
  const pane = (children) => el("div", { tabIndex: 0 }, children);
  dialog.replaceChildren(
    el("header", {},
      el("div", {}, title,
        el("p", { className: "note" }, distinct([keys.verdict, ...about]).join(" · "), " · ",
          el("code", {}, `deskcheck show ${keys.id}`))),
      el("div", { className: "actions" },
        el("span", { className: "note" }, `${place + 1} of ${failures.length}`),
        Object.assign(button("Previous (p)", () => go(place - 1)), { disabled: place === 0 }),
        Object.assign(button("Next (n)", () => go(place + 1)), { disabled: place + 1 === failures.length }),
        button("Close (Esc)", () => dialog.close()))),
    el("div", { className: "panes" }, pane(run.nodes), pane(whatWasSaid(failure))));
  dialog.onkeydown = (event) => {
    const action = {
      p: () => go(place - 1), n: () => go(place + 1),
      ArrowLeft: () => run.move(-1), ArrowRight: () => run.move(1),
      Home: () => run.move(-Infinity), End: () => run.move(Infinity),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
  if (!dialog.open) dialog.showModal();
  title.focus();
  run.move(0);
  dialog.querySelector("mark")?.scrollIntoView({ block: "center" });
}

function whatWasSaid({ keys, facts: stated, findings, passages }) {
  const nodes = [];
  if (stated.length) {
    nodes.push(el("h3", {}, "Answer"), facts(stated.map(([name, text]) => [name, el("pre", {}, text)])));
  }
  if (findings.length) nodes.push(el("h3", {}, "Diagnosis"), facts(findings));
  for (const { role, parts: [before, claim, after] } of passages) {
    const text = el("pre", { className: "passage" }, before, claim && el("mark", {}, claim), after);
    const open = keys.task === "probe";  // only the prompt says what a probe asks
    if (role === "prompt") nodes.push(el("details", { open }, el("summary", {}, "Prompt"), text));
    else nodes.push(el("h3", {}, role), text);
  }
  return nodes;
}

function codeBlock({ code, diagnosis }) {
  const line = (pieces, i) => el("div", { className: i + 1 === diagnosis?.line ? "fault" : "" },
    pieces.map(([className, text]) => el("span", { className }, text)));
  return el("div", { className: "code", tabIndex: 0 }, code.map(line));
}

function markHere(nodes, place) {
  [...nodes].forEach((node, i) => node.classList.toggle("here", i === place));
  const node = nodes[place];
  const box = node?.closest(".code, .states");
  if (box) box.scrollTop = node.offsetTop - (box.clientHeight - node.offsetHeight) / 2;
}

/** Opens at the first wrong step, if one is known. `show` draws a step and describes it. */
function stepper(count, fault, show) {
  const known = fault != null && fault >= 0 && fault < count;
  const slider = el("input", { type: "range", min: 0, max: count - 1, ariaLabel: "Step" });
  const position = el("p", { id: "position", className: "note", ariaLive: "polite" });
  const goTo = (step) => {
    slider.value = Math.max(0, Math.min(count - 1, step));
    position.textContent = show(slider.valueAsNumber);
  };
  const move = (by) => goTo(slider.valueAsNumber + by);
  slider.value = known ? fault : 0;
  slider.oninput = () => move(0);
  const controls = el("div", { className: "actions" },
    button("← Back", () => move(-1)), slider, button("Step →", () => move(1)),
    known && button("First wrong step", () => goTo(fault)));
  return { nodes: [controls, position], move };
}

function pythonRun(failure) {
  const code = codeBlock(failure);
  const steps = failure.steps.map(([line, frame, event, changed]) => ({ line, frame, event, changed }));
  const title = failure.keys.task === "input" ? "True trace, for the right answer" : "True trace";
  const top = [el("h3", {}, "Code"), code, el("h3", {}, title)];
  const caveat = failure.caveat && el("p", { className: "note" }, failure.caveat);
  if (!steps.length) return { nodes: [...top, caveat], move() {} };
  const variables = el("div", { id: "variables" });
  const { nodes, move } = stepper(steps.length, failure.diagnosis?.step, (at) => {
    const { line, frame, event, changed } = steps[at];
    const inFrame = steps.slice(0, at + 1).filter((step) => step.frame === frame);
    const values = new Map(inFrame.flatMap((step) => step.changed));
    const fresh = new Map(changed);
    variables.replaceChildren(facts([...values].map(([name, text]) =>
      [el("code", {}, name), el("pre", { className: fresh.has(name) ? "changed" : "" }, text)])));
    markHere(code.children, line - 1);
    return `Step ${at + 1} of ${steps.length}, line ${line}${event && `: ${event}`}`;
  });
  return { nodes: [...top, ...nodes, variables, caveat], move };
}

function machineRun(failure) {
  const { rows, summary } = failure.vm;
  const mono = (text, className = "") => el("code", { className }, text ?? "-");
  const mark = (row) => (row.first ? ">>" : row.slip ? "x" : row.wrong.length ? "~" : "");
  const both = table(["", "step", "instruction", "true", "model"], rows.map((row) => [
    mono(mark(row), "slip"), String(row.step), mono(row.instruction), mono(row.true),
    mono(row.claimed, row.first || row.slip ? "slip" : ""),
  ]));
  const first = rows.findIndex((row) => row.first);
  both.tBodies[0].rows[first]?.classList.add("first");
  const top = [
    el("h3", {}, "Code"), codeBlock(failure),
    el("h3", {}, "The machine and the model"), el("p", { className: "note" }, summary),
  ];
  if (!rows.length) return { nodes: top, move() {} };
  const { nodes, move } = stepper(rows.length, first, (at) => {
    const { step, wrong } = rows[at];
    markHere(both.tBodies[0].rows, at);
    return `Step ${step}${wrong.length ? `: wrong in ${wrong.join(", ")}` : ""}`;
  });
  return { nodes: [...top, ...nodes, el("div", { className: "scroll states" }, both)], move };
}

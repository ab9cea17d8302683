// A program's code, and the stepper that goes through what it really does.

const pieces = (line) => line.map(([className, text]) => el("span", { className }, text));

function codeBlock(code, faults = []) {
  const lines = code.map((line, i) => el("div", { className: faults.includes(i + 1) ? "fault" : "" }, pieces(line)));
  return el("div", { className: "code", tabIndex: 0 }, lines);
}

const onLineClick = (code, action) => [...code.children].forEach((line, i) => (line.onclick = () => action(i + 1)));

function markLine(nodes, place, className) {
  const node = nodes[place];
  const within = nodes[0]?.closest(".code, .states");
  within?.querySelector(`.${className}`)?.classList.remove(className);
  node?.classList.add(className);
  const above = node?.offsetTop - within?.scrollTop;
  if (above < 40 || above > within?.clientHeight - 40) within.scrollTop = node.offsetTop - within.clientHeight / 2;
}

/** Opens where the address says, or else at the first wrong step. `show` draws a step and describes it. */
function stepper(count, fault, show) {
  const known = fault != null && fault >= 0 && fault < count;
  const slider = el("input", { type: "range", min: 0, max: count - 1, ariaLabel: "Step" });
  const position = el("p", { id: "position", ariaLive: "polite" });
  let timer;
  const draw = (step) => {
    slider.value = Math.max(0, Math.min(count - 1, step));
    position.textContent = show(slider.valueAsNumber);
  };
  const goTo = (step) => {
    draw(step);
    clearTimeout(timer); // browsers limit how often the address may change
    const address = location.hash;
    timer = setTimeout(() => address === location.hash && remember({ step: slider.valueAsNumber + 1 }), 100);
  };
  const move = (by) => () => goTo(slider.valueAsNumber + by);
  slider.oninput = move(0);
  onKeys({ ArrowLeft: move(-1), ArrowRight: move(1), Home: move(-count), End: move(count), f: () => known && goTo(fault) });
  const controls = el("div", { className: "actions" },
    Object.assign(button("←", move(-1)), { ariaLabel: "Step back" }), slider, Object.assign(button("→", move(1)), { ariaLabel: "Step on" }),
    known && button(["First wrong step ", el("kbd", {}, "f")], () => goTo(fault)));
  return { nodes: [controls, position], goTo, at: () => slider.valueAsNumber, start: () => draw(here().params.step - 1 >= 0 ? here().params.step - 1 : known ? fault : 0) };
}

/** If there are steps, gives the function that goes to a line's next one. */
function drawTrace(node, code, { steps: given, caveat }, fault) {
  const steps = given.map(([line, frame, event, changed]) => ({ line, frame, event, changed }));
  if (!steps.length) return void fill(node, note(caveat));
  const variables = el("div", { id: "variables" });
  const { nodes, start, goTo, at } = stepper(steps.length, fault, (place) => {
    const { line, frame, event, changed } = steps[place];
    const inFrame = steps.slice(0, place + 1).filter((step) => step.frame === frame);
    const values = new Map(inFrame.flatMap((step) => step.changed));
    const fresh = new Map(changed);
    fill(variables, facts([...values].map(([name, text]) => [mono(name), el("pre", { className: fresh.has(name) ? "changed" : "" }, text)])));
    markLine(code.children, line - 1, "here");
    return `Step ${counted(place + 1)} of ${counted(steps.length)}, line ${line}${event && `: ${event}`}`;
  });
  fill(node, nodes, variables, caveat && note(caveat));
  start();
  return (line) => {
    const visits = steps.flatMap((step, place) => (step.line === line ? place : []));
    if (visits.length) goTo(visits.find((place) => place > at()) ?? visits[0]);
  };
}

function drawMachine(node, { rows, summary }) {
  const state = (text, className) => mono(text ?? "-", className);
  const mark = (row) => (row.first ? ">>" : row.slip ? "x" : row.wrong.length ? "~" : "");
  const both = table(["", "step", "instruction", "true", "model"], rows.map((row) => [
    state(mark(row), "slip"), String(row.step), state(row.instruction), state(row.true), state(row.claimed, row.first || row.slip ? "slip" : ""),
  ]));
  const first = rows.findIndex((row) => row.first);
  both.tBodies[0].rows[first]?.classList.add("first");
  if (!rows.length) return fill(node, note(summary));
  const { nodes, start } = stepper(rows.length, first, (place) => {
    const { step, wrong } = rows[place];
    markLine(both.tBodies[0].rows, place, "here");
    return `Step ${step}${wrong.length ? `: wrong in ${wrong.join(", ")}` : ""}`;
  });
  const slip = rows.some((row) => row.slip) && "\nA slip is a step that is wrong even given the model's own state before it.";
  fill(node, note(summary, slip), nodes, el("div", { className: "scroll states" }, both));
  start();
}

// Steps that move replicas. The map is drawn as it is after the one in the address.

// How many steps the nodes have been through.
let stepsPlayed = 0;

const wantedStep = () => Math.min(Math.max(Math.trunc(Number(view.step)) || 0, 0), steps.length);

// It adds a replica of some size to a node, or with -1 takes one away.
function changeHolding(node, sizeAt, by) {
  const size = sizes[sizeAt];
  let at = node.holds.findIndex((held, i) => i % 2 === 0 && held === sizeAt);
  if (at < 0) at = node.holds.push(sizeAt, 0) - 2;
  node.holds[at + 1] += by;
  if (node.holds[at + 1] === 0) node.holds.splice(at, 2);
  [size.cpu, size.memory, 1].forEach((each, measure) => { node.requested[measure] = Math.max(0, node.requested[measure] + by * each); });
}

function playMove({ w, from, to }) {
  const held = nodes[from].holds.find((sizeAt, i) => i % 2 === 0 && sizes[sizeAt].w === w);
  if (held === undefined) return;
  changeHolding(nodes[from], held, -1);
  if (to >= 0) changeHolding(nodes[to], held, 1);
}

// It works on the data as the page has it, before anything is derived from that.
function playSteps() {
  stepsPlayed = wantedStep();
  for (const node of nodes) node.absent = node.joins > stepsPlayed;
  for (const [i, step] of steps.slice(0, stepsPlayed).entries()) {
    step.moves.forEach(playMove);
    const node = nodes[step.node];
    node.state = step.state;
    if (step.removes) Object.assign(node, { holds: [], requested: [0, 0, 0], down: true, absent: i + 1 < stepsPlayed });
  }
  const last = steps[stepsPlayed - 1];
  if (!last) return;
  for (const [at, arrivals] of tally(last.moves.map((move) => move.to).filter((to) => to >= 0 && to !== last.node))) {
    Object.assign(nodes[at], { state: [nodes[at].state, `+${arrivals}`].filter(Boolean).join(" "), inStep: 1 });
  }
  nodes[last.node].inStep = 2;
}

function openStep(step) {
  setSearch("", { step, workload: "", node: "" });
  byId("step").focus({ preventScroll: true });
  byId("map").scrollIntoView();
}

function stepButton(label, step) {
  const made = button("turn", `step ${label}`, () => {
    changeView({ step: step ? String(step) : "" });
    // The last press disables the button that has the focus.
    if (withKey(`step ${label}`).disabled) byId("step").focus({ preventScroll: true });
  }, label);
  made.disabled = step < 0 || step > steps.length;
  return made;
}

function drawStep() {
  const box = byId("step"), step = steps[stepsPlayed - 1];
  if (!box) return;
  for (const opener of all("[data-step]")) opener.setAttribute("aria-pressed", Number(opener.dataset.step) === stepsPlayed);
  const title = step ? [sign(step.tone), ` Step ${number(stepsPlayed)} of ${number(steps.length)}: ${step.title}`] : ["Before the first step"];
  const describe = (move) => element("span", "", `${texts[move.name]} → `, element("b", `effect ${move.tone ?? ""}`, texts[move.where]));
  box.className = `card ${step?.tone ?? ""}`;
  box.replaceChildren(...[
    element("div", "card-head", stepButton("Previous", stepsPlayed - 1), stepButton("Next", stepsPlayed + 1),
      element("h3", "", ...title), step && element("span", "", step.summary)),
    step?.moves.length && element("p", "displaced", ...step.moves.map(describe)),
  ].filter(Boolean));
}

// The cluster's data, what is selected, and what the search matches.

const { texts, zones, nodes, workloads, sizes, verdicts } = JSON.parse(document.getElementById("map-data").textContent);
const CPU = 0, PODS = 2;
const MEASURES = ["CPU", "Memory", "Pods"];
const SIGNS = { good: ["✓", "fine"], doubt: ["!", "warning"], bad: ["✗", "problem"] };
const COLOURS = [
  "#7fb0f0", "#f4b266", "#79cfa6", "#c6a3ee", "#f29bb2", "#e3d469",
  "#72cfdf", "#cfa98a", "#aed37a", "#a3a9f5", "#f59f86", "#e5a6de",
];
// The rest share one colour, since a colour used twice would mislead.
const COMMON_COLOUR = "#a9b8cf";
const UNOWNED_COLOUR = "#9aa3b0";

const view = { measure: CPU, workload: null, node: null, words: [] };

function gather() {
  for (const [at, workload] of workloads.entries()) {
    Object.assign(workload, { at, replicas: new Map(), weight: 0, searched: `${workload.name} ${workload.kind} ${workload.status}`.toLowerCase() });
  }
  let mostReplicas = 1;
  for (const [at, node] of nodes.entries()) {
    node.at = at;
    let replicas = 0;
    for (let i = 0; i < node.holds.length; i += 2) {
      const size = sizes[node.holds[i]], count = node.holds[i + 1], workload = workloads[size.w];
      workload.replicas.set(node, (workload.replicas.get(node) ?? 0) + count);
      workload.weight += count * (size.cpu + 1);
      replicas += count;
    }
    node.requested[PODS] = Math.max(node.requested[PODS], replicas);
    mostReplicas = Math.max(mostReplicas, replicas);
  }
  // A Swarm node has no cap on tasks, so the fullest one sets the scale.
  for (const node of nodes) node.scale = node.size.map((size, measure) => size || (measure === PODS ? mostReplicas : 0));
  const gravity = { bad: 0, doubt: 1, good: 2 };
  const ranked = [...workloads].sort((a, b) => !a.reported - !b.reported || gravity[a.tone] - gravity[b.tone] || b.weight - a.weight);
  ranked.forEach((workload, rank) => { workload.colour = COLOURS[rank] ?? COMMON_COLOUR; });
  return ranked;
}
const rankedWorkloads = gather();

// One share for each workload and revision on a node, with what it requests there.
function sharesOf(node) {
  if (node.shares) return node.shares;
  const shares = new Map();
  for (let i = 0; i < node.holds.length; i += 2) {
    const size = sizes[node.holds[i]], count = node.holds[i + 1], key = size.old ? -1 - size.w : size.w;
    if (!shares.has(key)) shares.set(key, { workload: workloads[size.w], old: size.old, amounts: [0, 0, 0] });
    [size.cpu, size.memory, 1].forEach((each, measure) => { shares.get(key).amounts[measure] += each * count; });
  }
  return (node.shares = [...shares.values()]);
}

// What replicas that are stranded or terminating still hold.
function unowned(node, measure) {
  const rest = sharesOf(node).reduce((left, share) => left - share.amounts[measure], node.requested[measure]);
  return rest > 1e-3 ? rest : 0;
}

const hasWords = (searched) => view.words.every((word) => searched.includes(word));

function matchingNodes() {
  if (view.words.length === 0) return nodes;
  // Testing each distinct text once keeps a keystroke cheap at thousands of nodes.
  return view.words.reduce((left, word) => {
    const inText = texts.map((text) => text.toLowerCase().includes(word));
    const inWorkload = workloads.map((workload) => workload.searched.includes(word));
    return left.filter((node) =>
      `${node.name} ${zones[node.zone]} ${node.state ?? ""}`.toLowerCase().includes(word) ||
      node.labels.some((at) => inText[at]) || node.taints.some((at) => inText[at]) ||
      node.holds.some((at, i) => i % 2 === 0 && inWorkload[sizes[at].w]));
  }, nodes);
}

// A node's reasons for refusing a workload, or undefined if that was not worked out.
function reasonsOf(workload, node) {
  return workload?.verdicts && verdicts[workload.verdicts[node.at]].map((reason) => reason.map((at) => texts[at]));
}

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 2 : 0 });
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (part, whole) => `${Math.round(100 * part / whole)}%`;

function amount(value, measure) {
  if (measure === PODS) return number(value);
  if (measure === CPU) return value > 0 && value < 1000 ? `${number(value)}m` : number(value / 1000);
  let unit = "";
  for (const next of ["Ki", "Mi", "Gi", "Ti", "Pi"]) if (value >= 1024) [value, unit] = [value / 1024, next];
  return number(value) + unit;
}

function fullness(requested, size) {
  if (size === 0) return view.measure === PODS ? count(requested, "replica") : amount(requested, view.measure);
  if (view.measure === PODS) return `${number(requested)} of ${number(size)}`;
  return `${percent(requested, size)} of ${view.measure === CPU ? count(size / 1000, "core") : amount(size, view.measure)}`;
}

// Strings become text nodes, so nothing from the inputs is ever parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

// The key lets the focus find its way back after a redraw.
function button(className, key, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.dataset.key = key;
  made.addEventListener("click", action);
  return made;
}

function sign(tone) {
  const made = element("span", `sign ${tone}`, SIGNS[tone][0]);
  made.setAttribute("role", "img");
  made.setAttribute("aria-label", SIGNS[tone][1]);
  return made;
}

function swatch(colour) {
  const made = element("i", "swatch");
  made.style.backgroundColor = colour;
  return made;
}

// The cluster's data, and what is picked in it.

const CPU = 0, PODS = 2;
const MEASURES = ["cpu", "memory", "replicas"];
const COLOURS = [
  "#7fb0f0", "#f4b266", "#79cfa6", "#c6a3ee", "#f29bb2", "#e3d469",
  "#72cfdf", "#cfa98a", "#aed37a", "#a3a9f5", "#f59f86", "#e5a6de",
];
// The rest share one colour, since a colour used twice would mislead.
const COMMON_COLOUR = "#a9b8cf";
const UNOWNED_COLOUR = "#9aa3b0";

// A live page replaces all of these when it is updated.
let words, texts, zones, nodes, workloads, sizes, refusals, failures, steps, rankedWorkloads, orderedNodes, zoneMembers, pods;

function readCluster() {
  ({ words, texts, zones, nodes, workloads, sizes, refusals, failures, steps } = JSON.parse(byId("map-data").textContent));
  playSteps();
  rankedWorkloads = gather();
  zoneMembers = zones.map(() => []);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  orderedNodes = nodes.filter((node) => !node.absent).sort((a, b) => byName(a.name, b.name));
  for (const node of orderedNodes) zoneMembers[node.zone].push(node);
  pods = workloads.flatMap((workload) => (workload.pods ?? []).map((name, i) =>
    ({ name: /^[-.]/.test(name) ? shortName(workload) + name : name, workload, node: nodes[workload.podNodes[i]] })));
}

// The view names things, so that it outlasts an update. This is what the names stand for now.
const picked = { measure: CPU };

function findPicked() {
  picked.measure = Math.max(CPU, MEASURES.indexOf(view.measure));
  picked.workload = workloads.find((workload) => workload.id === view.workload);
  picked.node = nodes.find((node) => node.name === view.node);
  picked.failure = failures.find((failure) => failure.lose === view.failure);
  picked.failing = new Set(picked.failure?.nodes);
  picked.stranded = new Map(picked.failure?.stranded.map((shortage) => [workloads[shortage.at], shortage.status]));
  for (const at of picked.failure?.moreStranded ?? []) picked.stranded.set(workloads[at], "stranded");
}

const isDown = (node) => Boolean(node.down) || picked.failing.has(node.at);
const stateOf = (node) => picked.failing.has(node.at) ? "lost" : node.state;
const toneOf = (workload) => picked.stranded.has(workload) ? "bad" : workload.tone;
const statusOf = (workload) => picked.stranded.has(workload) ? `${picked.stranded.get(workload)} after this failure` : workload.status;
const shortName = (workload) => workload.name.slice(workload.name.indexOf("/") + 1);
const measureNames = () => ["CPU", "Memory", `${capital(words.replica)}s`];

function gather() {
  for (const [at, workload] of workloads.entries()) {
    Object.assign(workload, { at, id: `${workload.kind}/${workload.name}`, replicas: new Map(), weight: 0 });
    workload.searched = `${workload.id} ${workload.status}`.toLowerCase();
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
  const ranked = [...workloads].sort((a, b) =>
    !a.reported - !b.reported || gravity[a.tone] - gravity[b.tone] || !a.changes - !b.changes || b.weight - a.weight);
  ranked.forEach((workload, rank) => { workload.colour = COLOURS[rank] ?? COMMON_COLOUR; });
  return ranked;
}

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

// A node's reasons for refusing a workload, or undefined if that was not worked out.
function reasonsOf(workload, node) {
  return workload?.refusals && refusals[workload.refusals[node.at]].map((reason) => reason.map((at) => texts[at]));
}

function amount(value, measure) {
  if (measure === PODS) return number(value);
  if (measure === CPU) return value > 0 && value < 1000 ? `${number(value)}m` : number(value / 1000);
  let unit = "";
  for (const next of ["Ki", "Mi", "Gi", "Ti", "Pi"]) if (value >= 1024) [value, unit] = [value / 1024, next];
  return number(value) + unit;
}

function fullness(requested, size) {
  if (size === 0) return picked.measure === PODS ? count(requested, words.replica) : amount(requested, picked.measure);
  if (picked.measure === PODS) return `${number(requested)} of ${number(size)}`;
  return `${percent(requested, size)} of ${picked.measure === CPU ? count(size / 1000, "core") : amount(size, picked.measure)}`;
}

function swatch(colour) {
  const made = element("i", "swatch");
  made.style.backgroundColor = colour;
  return made;
}

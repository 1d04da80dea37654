// The panel beside the map, and the table of workloads.

const MOST_PANEL_ROWS = 12;
const WORKLOAD_ROWS = 30;
let workloadRowsShown = WORKLOAD_ROWS;

function workloadLink(workload, place) {
  return button("link", `${place} ${workload.id}`, () => showOnMap({ workload }), swatch(workload.colour), workload.name);
}

const row = (head, ...cells) => {
  const first = element("th", "", head);
  first.scope = "row";
  return element("tr", "", first, ...cells.map((cell) => element("td", "", cell)));
};

function table(heads, rows) {
  const head = element("tr", "", ...heads.map((text) => element("th", "", text)));
  return element("table", "figured", element("thead", "", head), element("tbody", "", ...rows));
}

function titled(title, items) {
  if (items.length === 0) return [];
  return [element("h4", "", title), element("ul", "plain", ...items.map((item) => element("li", "", ...[item].flat())))];
}

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

function abridgement(workload) {
  if (!workload?.waits || workload.refusals) return null;
  return element("p", "muted", `For each node's reasons, ask berth why -v about ${workload.name}.`);
}

// A placed workload's refusals date from the moment at which its last replica was placed, and say nothing of the room now.
function refusalsOn(node) {
  if (isDown(node)) return [element("p", "", sign("bad"), ` This node is down, and takes no ${words.replica}s.`)];
  const waiting = rankedWorkloads.filter((workload) => workload.waits && workload.refusals).slice(0, MOST_PANEL_ROWS);
  return (picked.workload ? [picked.workload] : waiting).flatMap((workload) => {
    const reasons = reasonsOf(workload, node), then = `When the last ${words.replica} of ${workload.name} was placed`;
    if (!reasons) return [];
    if (reasons.length === 0 && workload.waits) return [element("p", "", `${workload.name} waits, but not because this node refuses it.`)];
    if (reasons.length === 0) return [element("p", "", `${then}, this node passed every rule. It may have no room for another.`)];
    return titled(workload.waits ? `Refuses ${workload.name}` : `${then}, this node refused it`, reasons.map(([message, detail, source]) =>
      [sign("bad"), ` ${message}${detail && `: ${detail}`} `, element("code", "muted", source)]));
  });
}

function podsOn(node) {
  const here = pods.filter((pod) => pod.node === node && pod.workload === picked.workload);
  return titled(`${picked.workload?.name} here`, here.map((pod) => element("code", "", pod.name)));
}

function describeNode(node) {
  const figures = (values) => values.map((value, measure) => amount(value, measure));
  const rows = [...sharesOf(node)].sort((a, b) => b.amounts[picked.measure] - a.amounts[picked.measure]).map(({ workload, old, amounts }) =>
    row(element("span", "", workloadLink(workload, old ? "held-old" : "held"), old && " (old)"), ...figures(amounts)));
  const rest = MEASURES.map((_, measure) => unowned(node, measure));
  if (rest.some(Boolean)) rows.push(row(node.down ? "Lost with the node" : "Terminating", ...figures(rest)));
  rows.push(row("Allocatable", ...node.size.map((size, measure) => size ? amount(size, measure) : "–")));
  return [
    element("h3", "", node.name, " ", element("small", "", [zones[node.zone], stateOf(node)].filter(Boolean).join(" · "))),
    abridgement(picked.workload),
    ...refusalsOn(node),
    ...podsOn(node),
    table(["On it", ...measureNames()], rows),
    ...titled("Lost their place here", tally(node.displaced ?? []).map(([at, replicas]) =>
      [workloadLink(workloads[at], "displaced"), ` ×${replicas}`])),
    ...titled("Taints", node.taints.map((at) => element("code", "", texts[at]))),
    ...titled("Labels", node.labels.map((at) => element("code", "", texts[at]))),
  ];
}

function replicasByZone(workload) {
  const counts = zones.map(() => 0);
  for (const [node, replicas] of workload.replicas) counts[node.zone] += replicas;
  return zones.map((zone, at) => [zone, counts[at]]);
}

function describeWorkload(workload) {
  const messagesOn = (node) => [...new Set(reasonsOf(workload, node).map(([message]) => message))];
  const refused = workload.waits && workload.refusals ? tally(nodes.flatMap(messagesOn)) : [];
  const waiting = pods.filter((pod) => pod.workload === workload && !pod.node).slice(0, MOST_PANEL_ROWS);
  const link = element("a", "", workload.tone === "good" ? "Read why it is where it is" : "Read the cause");
  link.href = `#${workload.card}`;
  link.dataset.key = "card link";
  return [
    element("h3", "", swatch(workload.colour), workload.name, " ", element("small", "", workload.kind)),
    element("p", "", sign(toneOf(workload)), ` ${statusOf(workload)}`),
    workload.card && element("p", "", link),
    workload.replicas.size === 0 ? element("p", "", `None of its ${words.replica}s has a node.`) :
      table(["Zone", measureNames()[PODS]], replicasByZone(workload).map(([zone, replicas]) => row(zone, number(replicas)))),
    abridgement(workload),
    refused.length && table(["Refused because", "Nodes"], refused.map(([message, refusing]) => row(message, number(refusing)))),
    ...titled("Waiting", waiting.map((pod) => element("code", "", pod.name))),
  ];
}

function describeCluster() {
  const live = orderedNodes.filter((node) => !isDown(node));
  const total = (field, measure) => live.reduce((sum, node) => sum + node[field][measure], 0);
  return [
    element("h3", "", count(live.length, live.length < orderedNodes.length ? "live node" : "node")),
    table(["", capital(words.requested), "Of", "Full"], measureNames().map((name, measure) => {
      const requested = total("requested", measure), size = total("size", measure);
      return row(name, amount(requested, measure), size ? amount(size, measure) : "–", size ? percent(requested, size) : "–");
    })),
    picked.failure && element("p", "", `These figures leave out the displaced ${words.replica}s.`),
    element("p", "muted hint", `Pick a ${words.workload} to see where it runs, or a node to see what it holds and what it refuses.`),
    element("p", "muted hint keys", `Arrow keys move among nodes and ${words.workload}s, Enter picks, and Esc clears.`),
  ];
}

// The node goes first, which brings the workload's panel back.
function closePanel() {
  if (picked.node) changeView({ node: "" }, `node ${picked.node.name}`);
  else changeView({ workload: "" }, `chip ${picked.workload.id}`);
}

function drawPanel() {
  const panel = byId("panel"), open = Boolean(picked.node ?? picked.workload), subject = `${view.node} ${view.workload}`;
  const parts = picked.node ? describeNode(picked.node) : picked.workload ? describeWorkload(picked.workload) : describeCluster();
  panel.classList.toggle("open", open);
  panel.replaceChildren(...[open && button("close", "close", closePanel, "Close"), ...parts].filter(Boolean));
  if (panel.dataset.subject !== subject) panel.scrollTop = 0;
  panel.dataset.subject = subject;
}

// In a narrow window the panel lies over the foot of the map, so the map must be in view and the pick clear of it.
function bringPanelIntoView() {
  if (!byId("panel").classList.contains("open")) return;
  const focused = document.activeElement;
  if (focused.matches(".node")) focused.scrollIntoView({ block: "nearest" });
  if (byId("panel").querySelector("h3").getBoundingClientRect().top > 0.8 * innerHeight) byId("legend").scrollIntoView();
}

function whereabouts(workload) {
  if (workload.replicas.size > 4) return count(workload.replicas.size, "node");
  return [...workload.replicas].map(([node, replicas]) => replicas > 1 ? `${node.name} ×${replicas}` : node.name).join(", ");
}

function drawWorkloads(matching) {
  const listed = matching.filter((workload) => workload.reported || view.search), left = listed.length - workloadRowsShown;
  for (const id of ["workloads", "to-workloads"]) byId(id).hidden = listed.length === 0;
  byId("workload-rows").replaceChildren(...listed.slice(0, workloadRowsShown).map((workload) =>
    row(workloadLink(workload, "row"), workload.kind,
      element("span", "", sign(toneOf(workload)), ` ${statusOf(workload)}`), whereabouts(workload))));
  Object.assign(byId("more-workloads"), { hidden: left <= 0, textContent: `Show more (${number(left)} left)` });
}

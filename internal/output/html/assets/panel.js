// The panel beside the map, and the table of workloads.

const MOST_PANEL_ROWS = 12;
const WORKLOAD_ROWS = 30;
let workloadRowsShown = WORKLOAD_ROWS;

function workloadLink(workload, place) {
  return button("link", `${place}-${workload.at}`, () => showWorkload(workload), swatch(workload.colour), workload.name);
}

const row = (head, ...cells) => {
  const first = element("th", "", head);
  first.scope = "row";
  return element("tr", "", first, ...cells.map((cell) => element("td", "", cell)));
};
const table = (heads, rows) => element("table", "figured", element("thead", "", element("tr", "", ...heads.map((head) => element("th", "", head)))), element("tbody", "", ...rows));
const titled = (title, items) => items.length ? [element("h4", "", title), element("ul", "plain", ...items.map((item) => element("li", "", ...[item].flat())))] : [];

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

function abridgement(workload) {
  return workload?.abridged && element("p", "muted", `To keep this page small, why each node refuses ${workload.name} is left out. berth why has it.`);
}

function verdictsOn(node) {
  const explained = view.workload?.verdicts ? [view.workload] : rankedWorkloads.filter((workload) => workload.verdicts).slice(0, MOST_PANEL_ROWS);
  return explained.flatMap((workload) => {
    const reasons = reasonsOf(workload, node);
    if (reasons.length === 0) return [element("h4", "", sign("good"), ` Has room for ${workload.name}`)];
    return titled(`Refuses ${workload.name}`, reasons.map(([message, detail, source]) =>
      [sign("bad"), ` ${message}${detail && `: ${detail}`} `, element("code", "muted", source)]));
  });
}

function describeNode(node) {
  const figures = (values) => values.map((value, measure) => amount(value, measure));
  const rows = [...sharesOf(node)].sort((a, b) => b.amounts[view.measure] - a.amounts[view.measure]).map(({ workload, old, amounts }) =>
    row(element("span", "", workloadLink(workload, old ? "held-old" : "held"), old && " (old)"), ...figures(amounts)));
  const rest = MEASURES.map((_, measure) => unowned(node, measure));
  if (rest.some(Boolean)) rows.push(row(node.lost ? "Stranded" : "Terminating", ...figures(rest)));
  rows.push(row("Allocatable", ...node.size.map((size, measure) => size ? amount(size, measure) : "–")));
  return [
    element("h3", "", node.name, " ", element("small", "", [zones[node.zone], node.state].filter(Boolean).join(" · "))),
    abridgement(view.workload),
    ...verdictsOn(node),
    table(["On it", ...MEASURES], rows),
    ...titled("Lost their place here", tally(node.displaced ?? []).map(([at, replicas]) => [workloadLink(workloads[at], "displaced"), ` ×${replicas}`])),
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
  const refusals = workload.verdicts ? tally(nodes.flatMap((node) => [...new Set(reasonsOf(workload, node).map(([message]) => message))])) : [];
  const card = document.getElementById(`workload-${workload.at}`), link = element("a", "", "Read the explanation");
  link.href = `#workload-${workload.at}`;
  return [
    element("h3", "", swatch(workload.colour), workload.name, " ", element("small", "", workload.kind)),
    element("p", "", sign(workload.tone), ` ${workload.status}`),
    card && element("p", "", link),
    table(["Zone", "Replicas"], replicasByZone(workload).map(([zone, replicas]) => row(zone, number(replicas)))),
    abridgement(workload),
    refusals.length && table(["Refused because", "Nodes"], refusals.map(([message, refusing]) => row(message, number(refusing)))),
  ];
}

function describeCluster() {
  const live = nodes.filter((node) => !node.lost), total = (field, measure) => live.reduce((sum, node) => sum + node[field][measure], 0);
  return [
    element("h3", "", count(live.length, live.length < nodes.length ? "live node" : "node")),
    table(["", "Requested", "Of", "Full"], MEASURES.map((name, measure) => {
      const requested = total("requested", measure), size = total("size", measure);
      return row(name, amount(requested, measure), size ? amount(size, measure) : "–", size ? percent(requested, size) : "–");
    })),
    element("p", "muted hint", "Pick a workload to see where it runs, or a node to see what is on it and why it refused."),
    element("p", "muted hint", "Arrow keys move among nodes and workloads, Enter picks, and Esc clears."),
  ];
}

function drawPanel() {
  const parts = view.node ? describeNode(view.node) : view.workload ? describeWorkload(view.workload) : describeCluster();
  document.getElementById("panel").replaceChildren(...parts.filter(Boolean));
}

function whereabouts(workload) {
  if (workload.replicas.size > 4) return count(workload.replicas.size, "node");
  return [...workload.replicas].map(([node, replicas]) => replicas > 1 ? `${node.name} ×${replicas}` : node.name).join(", ");
}

function drawWorkloads(matching) {
  const reported = matching.filter((workload) => workload.reported || view.words.length), left = reported.length - workloadRowsShown;
  document.getElementById("workloads").hidden = reported.length === 0;
  document.getElementById("workload-rows").replaceChildren(...reported.slice(0, workloadRowsShown).map((workload) =>
    row(workloadLink(workload, "row"), workload.kind, element("span", "", sign(workload.tone), ` ${workload.status}`), whereabouts(workload))));
  Object.assign(document.getElementById("more-workloads"), { hidden: left <= 0, textContent: `Show more (${number(left)} left)` });
}

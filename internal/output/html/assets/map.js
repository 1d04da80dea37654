// The map. Nodes are buttons; in a big cluster a canvas shows them all, and buttons come a few at a time.

const MORE_TILES = 40;
const MOST_CHIPS = COLOURS.length;
const crowded = () => nodes.length > 90;
// In a crowded cluster, each zone starts with this many buttons, and extraTiles counts those asked for since.
const FIRST_TILES = 4;
const extraTiles = new Map();

function pickWorkload(workload) {
  changeView({ workload: picked.workload === workload ? "" : workload.id, node: "" });
  bringPanelIntoView();
}

function pickNode(node) {
  changeView({ node: picked.node === node ? "" : node.name });
  bringPanelIntoView();
}

function drawLegend(matching) {
  const stranded = matching.filter((workload) => picked.stranded.has(workload));
  const shown = [...new Set([...stranded, ...matching.slice(0, MOST_CHIPS)])].slice(0, MOST_CHIPS);
  const hidden = matching.length - shown.length;
  if (picked.workload && !shown.includes(picked.workload)) shown.push(picked.workload);
  const chips = shown.map((workload) => {
    const chip = button("chip", `chip ${workload.id}`, () => pickWorkload(workload),
      swatch(workload.colour), workload.name, toneOf(workload) !== "good" && sign(toneOf(workload)));
    chip.setAttribute("aria-pressed", picked.workload === workload);
    return chip;
  });
  byId("legend").replaceChildren(...chips, hidden > 0 ? element("span", "muted", `and ${number(hidden)} more: search to find one`) : "");
}

function segment(className, value, whole, colour, label) {
  // A bar has room for about 36 letters, and a name that is cut to one or two says nothing.
  const made = element("span", className, 36 * value / whole >= Math.min(label.length, 8) && label);
  made.classList.toggle("thin", value / whole < 0.015);
  made.style.width = `${100 * value / whole}%`;
  made.style.backgroundColor = colour;
  return made;
}

function bar(node) {
  const { measure } = picked, whole = Math.max(node.scale[measure], node.requested[measure]);
  const made = element("span", "bar");
  for (const { workload, old, amounts } of sharesOf(node)) {
    if (amounts[measure] === 0) continue;
    const emphasis = !picked.workload ? "" : picked.workload === workload ? "picked" : "faded";
    const part = segment(`${emphasis} ${old ? "old" : ""}`, amounts[measure], whole, workload.colour, shortName(workload));
    part.title = `${workload.name}${old ? " (old revision)" : ""}: ${amount(amounts[measure], measure)}`;
    made.append(part);
  }
  const rest = unowned(node, measure);
  if (rest) made.append(segment("old faded", rest, whole, UNOWNED_COLOUR, ""));
  made.setAttribute("aria-hidden", true);
  return made;
}

// It returns "" for a node that held nothing.
function heldBefore(node) {
  const held = new Set([...node.displaced ?? [], ...sharesOf(node).map((share) => share.workload.at)]);
  const names = [...held].map((at) => shortName(workloads[at]));
  return names.length > 4 ? count(names.length, words.workload) : names.join(", ");
}

function refusalOn(node) {
  const reasons = picked.workload?.waits && !picked.failure && reasonsOf(picked.workload, node);
  if (!reasons?.length) return null;
  const [message, detail] = reasons[0];
  return element("span", "refusal", `✗ ${detail || message}${reasons.length > 1 ? ` (and ${reasons.length - 1} more)` : ""}`);
}

function tile(node) {
  const held = picked.workload?.replicas.get(node), down = isDown(node);
  const made = button(`node ${down ? "lost" : ""}`, `node ${node.name}`, () => pickNode(node),
    element("span", "node-head", element("b", "", node.name), " ",
      stateOf(node) && element("span", `tag ${down ? "bad" : ""}`, stateOf(node)), " ",
      held && element("span", "tag picked", `×${held}`), " ",
      !down && element("span", "muted", fullness(node.requested[picked.measure], node.size[picked.measure]))),
    bar(node),
    down ? heldBefore(node) && element("span", "aftermath", `held ${heldBefore(node)}`) : refusalOn(node));
  made.setAttribute("aria-pressed", picked.node === node);
  return made;
}

// Each node is a square, filled from the bottom. At this size workloads would blur, so only the picked one is marked.
function paint(canvas, members) {
  const width = canvas.clientWidth, side = Math.max(7, Math.min(22, Math.floor(Math.sqrt(width * 240 / members.length))));
  const columns = Math.max(1, Math.floor(width / side)), height = Math.ceil(members.length / columns) * side, inner = side - 1;
  const sharpness = Math.max(2, devicePixelRatio);
  Object.assign(canvas, { width: width * sharpness, height: height * sharpness });
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), { measure } = picked;
  const [ink, accent, warning, alarm] = ["--ink", "--accent", "--doubt", "--bad"].map((name) => style.getPropertyValue(name));
  pen.scale(sharpness, sharpness);
  for (const [i, node] of members.entries()) {
    const x = i % columns * side, y = Math.floor(i / columns) * side, whole = Math.max(node.scale[measure], node.requested[measure]) || 1;
    const full = isDown(node) ? 0 : node.requested[measure] / whole, holdsPick = picked.workload?.replicas.has(node);
    pen.fillStyle = "#8b95a52e";
    pen.fillRect(x, y, inner, inner);
    pen.fillStyle = picked.workload ? "#8b95a555" : full > 0.9 ? alarm : full > 0.75 ? warning : accent;
    pen.fillRect(x, y + inner * (1 - full), inner, inner * full);
    pen.fillStyle = accent;
    if (holdsPick) pen.fillRect(x, y, inner, inner);
    if (isDown(node)) {
      pen.strokeStyle = alarm;
      pen.stroke(new Path2D(`M${x} ${y}m1 ${inner - 1}l${inner - 2} ${2 - inner}`));
    }
    pen.fillStyle = ink;
    if (picked.node === node) pen.fillRect(x, y, inner, inner);
  }
  const nodeAt = ({ offsetX, offsetY }) =>
    offsetX < columns * side && members[Math.floor(offsetY / side) * columns + Math.floor(offsetX / side)];
  canvas.onclick = (event) => nodeAt(event) && pickNode(nodeAt(event));
  canvas.onmousemove = (event) => { canvas.title = nodeAt(event)?.name ?? ""; };
}

// With too many nodes for a button each, those that were picked or fail come first, and then the fullest.
function byInterest(members) {
  const held = (node) => picked.workload?.replicas.get(node) ?? 0;
  const full = (node) => node.requested[picked.measure] / (node.scale[picked.measure] || 1);
  const fails = (node) => picked.failing.has(node.at);
  return [...members].sort((a, b) => fails(b) - fails(a) || (b.inStep ?? 0) - (a.inStep ?? 0) || held(b) - held(a) || full(b) - full(a));
}

function zoneSummary(at, members) {
  const whole = zoneMembers[at], live = whole.filter((node) => !isDown(node));
  const total = (field) => live.reduce((sum, node) => sum + node[field][picked.measure], 0);
  const parts = [(members.length < whole.length ? `${number(members.length)} of ` : "") + count(whole.length, "node")];
  if (live.length < whole.length) parts.push(live.length ? `${number(whole.length - live.length)} down` : "all down");
  if (live.length) parts.push(fullness(total("requested"), total("size")));
  return parts.join(" · ");
}

function zoneOf(at, members, canvases) {
  const name = zones[at];
  const zone = element("div", `zone ${zoneMembers[at].every(isDown) ? "lost" : ""}`,
    element("h3", "", name, " ", element("small", "", zoneSummary(at, members))));
  zone.setAttribute("role", "group");
  zone.setAttribute("aria-label", name);
  if (crowded() && members.length > FIRST_TILES) {
    const canvas = element("canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label",
      `How full each of ${count(members.length, "node")} is. The buttons that follow, and the search, reach each one.`);
    canvases.push([canvas, members]);
    zone.append(canvas);
  }
  const ordered = crowded() ? byInterest(members) : members, extra = extraTiles.get(name) ?? 0;
  const shown = crowded() ? ordered.slice(0, FIRST_TILES + extra) : ordered, next = ordered[shown.length];
  const hidden = members.length - shown.length;
  zone.append(element("div", "tiles", ...shown.map(tile)));
  if (next) {
    zone.append(button("more", `zone ${name}`, () => {
      extraTiles.set(name, extra + MORE_TILES);
      draw(`node ${next.name}`);
    }, `Show more (${number(hidden)} left)`));
  }
  return zone;
}

function caption(matching, squares) {
  const parts = [`${[`CPU ${words.requested}`, `memory ${words.requested}`, `${words.replica}s`][picked.measure]} on each node`];
  if (squares) parts.push(`each square is a node${picked.workload ? `, solid where it holds ${picked.workload.name}` : ""}`);
  if (sizes.some((size) => size.old)) parts.push(`old ${words.replica}s are striped`);
  if (steps.length) parts.push(stepsPlayed ? `after step ${stepsPlayed}` : "before the first step");
  if (picked.failure) parts.push("the nodes that are left are drawn as they were before the failure");
  if (matching.length === 0 && nodes.length > 0) parts.push("the search matches no node, so all are shown");
  return parts.join("; ");
}

function drawMap(matching) {
  const byZone = zones.map(() => []), canvases = [];
  for (const node of matching.length ? matching : orderedNodes) byZone[node.zone].push(node);
  const drawn = byZone.flatMap((members, at) => members.length ? [zoneOf(at, members, canvases)] : []);
  byId("zones").replaceChildren(...drawn, drawn.length ? "" : element("p", "muted", "There are no nodes."));
  byId("caption").textContent = caption(matching, canvases.length > 0);
  for (const [canvas, members] of canvases) paint(canvas, members);
}

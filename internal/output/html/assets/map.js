// The map. Nodes are buttons; in a big cluster a canvas shows them all, and buttons come a few at a time.

const CROWDED = nodes.length > 90;
const FIRST_TILES = CROWDED ? 4 : Infinity;
const MORE_TILES = 40;
const MOST_CHIPS = COLOURS.length;
const tilesShown = zones.map(() => FIRST_TILES);
const zoneMembers = zones.map(() => []);
for (const node of nodes) zoneMembers[node.zone].push(node);

function drawLegend(matching) {
  const shown = matching.slice(0, MOST_CHIPS);
  if (view.workload && !shown.includes(view.workload)) shown.push(view.workload);
  const chips = shown.map((workload) => {
    const chip = button("chip", `chip-${workload.at}`, () => select({ workload: view.workload === workload ? null : workload }),
      swatch(workload.colour), workload.name, workload.tone !== "good" && sign(workload.tone));
    chip.setAttribute("aria-pressed", view.workload === workload);
    return chip;
  });
  const hidden = matching.length - MOST_CHIPS;
  document.getElementById("legend").replaceChildren(...chips, hidden > 0 ? element("span", "muted", `and ${number(hidden)} more: search to find one`) : "");
}

const shortName = (workload) => workload.name.split("/").pop();

function segment(className, value, whole, colour, label) {
  const made = element("span", className, value / whole >= 0.1 && label);
  made.classList.toggle("thin", value / whole < 0.015);
  made.style.width = `${100 * value / whole}%`;
  made.style.backgroundColor = colour;
  return made;
}

function bar(node) {
  const { measure } = view, whole = Math.max(node.scale[measure], node.requested[measure]);
  const made = element("span", "bar");
  for (const { workload, old, amounts } of sharesOf(node)) {
    if (amounts[measure] === 0) continue;
    const emphasis = !view.workload ? "" : view.workload === workload ? "picked" : "faded";
    const part = segment(`${emphasis} ${old ? "old" : ""}`, amounts[measure], whole, workload.colour, shortName(workload));
    part.title = `${workload.name}${old ? " (old revision)" : ""}: ${amount(amounts[measure], measure)}`;
    made.append(part);
  }
  const rest = unowned(node, measure);
  if (rest) made.append(segment("old faded", rest, whole, UNOWNED_COLOUR, ""));
  made.setAttribute("aria-hidden", true);
  return made;
}

function heldBefore(node) {
  const names = tally(node.displaced).map(([at]) => shortName(workloads[at]));
  return names.length > 4 ? count(node.displaced.length, "replica") : names.join(", ");
}

function tile(node) {
  const held = view.workload?.replicas.get(node), reasons = reasonsOf(view.workload, node);
  const made = button(`node ${node.lost ? "lost" : ""}`, `node-${node.at}`, () => select({ node: view.node === node ? null : node }),
    element("span", "node-head", element("b", "", node.name), " ",
      node.state && element("span", `tag ${node.lost ? "bad" : ""}`, node.state), " ",
      held && element("span", "tag picked", `×${held}`), " ",
      !node.lost && element("span", "muted", fullness(node.requested[view.measure], node.size[view.measure]))),
    bar(node),
    node.lost && node.displaced && element("span", "aftermath", `held ${heldBefore(node)}`),
    !node.lost && reasons?.length && element("span", "refusal", `✗ ${reasons[0][1] || reasons[0][0]}${reasons.length > 1 ? ` (+${reasons.length - 1})` : ""}`));
  made.setAttribute("aria-pressed", view.node === node);
  return made;
}

// Each node is a square, filled from the bottom. At this size workloads would blur, so only the picked one is marked.
function paint(canvas, members) {
  const width = canvas.clientWidth, side = Math.max(7, Math.min(22, Math.floor(Math.sqrt(width * 240 / members.length))));
  const columns = Math.max(1, Math.floor(width / side)), height = Math.ceil(members.length / columns) * side, inner = side - 1;
  const sharpness = Math.max(2, devicePixelRatio);
  Object.assign(canvas, { width: width * sharpness, height: height * sharpness });
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), { measure } = view;
  const [ink, accent, warning, alarm] = ["--ink", "--accent", "--doubt", "--bad"].map((name) => style.getPropertyValue(name));
  pen.scale(sharpness, sharpness);
  for (const [i, node] of members.entries()) {
    const x = i % columns * side, y = Math.floor(i / columns) * side, whole = Math.max(node.scale[measure], node.requested[measure]) || 1;
    const full = node.lost ? 0 : node.requested[measure] / whole, holdsPick = view.workload?.replicas.has(node);
    pen.fillStyle = "#8b95a52e";
    pen.fillRect(x, y, inner, inner);
    pen.fillStyle = view.workload ? "#8b95a555" : full > 0.9 ? alarm : full > 0.75 ? warning : accent;
    pen.fillRect(x, y + inner * (1 - full), inner, inner * full);
    pen.fillStyle = accent;
    if (holdsPick) pen.fillRect(x, y, inner, inner);
    if (node.lost) {
      pen.strokeStyle = alarm;
      pen.stroke(new Path2D(`M${x} ${y}m1 ${inner - 1}l${inner - 2} ${2 - inner}`));
    }
    pen.fillStyle = ink;
    if (view.node === node) pen.fillRect(x, y, inner, inner);
  }
  const nodeAt = ({ offsetX, offsetY }) => offsetX < columns * side && members[Math.floor(offsetY / side) * columns + Math.floor(offsetX / side)];
  canvas.onclick = (event) => nodeAt(event) && select({ node: nodeAt(event) });
  canvas.onmousemove = (event) => { canvas.title = nodeAt(event)?.name ?? ""; };
}

// With too many nodes for a button each, the selected workload's come first, and then the fullest.
function byInterest(members) {
  const held = (node) => view.workload?.replicas.get(node) ?? 0;
  const full = (node) => node.requested[view.measure] / (node.scale[view.measure] || 1);
  return [...members].sort((a, b) => held(b) - held(a) || full(b) - full(a));
}

function zoneOf(at, members, canvases) {
  const all = zoneMembers[at], live = all.filter((node) => !node.lost);
  const total = (field) => live.reduce((sum, node) => sum + node[field][view.measure], 0);
  const summary = [members.length < all.length ? `${number(members.length)} of ${count(all.length, "node")}` : count(all.length, "node")];
  if (live.length < all.length) summary.push(live.length ? `${number(all.length - live.length)} lost` : "all lost");
  if (live.length) summary.push(fullness(total("requested"), total("size")));
  const zone = element("div", `zone ${live.length ? "" : "lost"}`, element("h3", "", zones[at], " ", element("small", "", summary.join(" · "))));
  zone.setAttribute("role", "group");
  zone.setAttribute("aria-label", zones[at]);
  if (CROWDED && members.length > FIRST_TILES) {
    const canvas = element("canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", `How full each of ${count(members.length, "node")} is. The buttons that follow, and the search, reach each one.`);
    canvases.push([canvas, members]);
    zone.append(canvas);
  }
  const ordered = CROWDED ? byInterest(members) : members, hidden = members.length - tilesShown[at];
  zone.append(element("div", "tiles", ...ordered.slice(0, tilesShown[at]).map(tile)));
  if (hidden > 0) {
    zone.append(button("more", `zone-${at}`, () => {
      const next = ordered[tilesShown[at]];
      tilesShown[at] += MORE_TILES;
      draw(`node-${next.at}`);
    }, `Show more (${number(hidden)} left)`));
  }
  return zone;
}

function drawMap(matching) {
  const byZone = zones.map(() => []), canvases = [];
  for (const node of matching) byZone[node.zone].push(node);
  const drawn = byZone.flatMap((members, at) => members.length ? [zoneOf(at, members, canvases)] : []);
  document.getElementById("zones").replaceChildren(...drawn, drawn.length ? "" : element("p", "muted", "No node matches."));
  document.getElementById("caption").textContent = `${["CPU requested", "memory requested", "replicas"][view.measure]} on each node, by workload` +
    (canvases.length ? `; each square is a node${view.workload ? `, solid where it holds ${view.workload.name}` : ""}` : "");
  for (const [canvas, members] of canvases) paint(canvas, members);
}

// Drawing the whole page, and the keyboard.

// Each of these groups is one stop for Tab, and arrow keys move within it.
const GROUPS = [["legend", ".chip"], ["zones", ".node"]];

function membersOf([id, selector]) {
  return all(selector, byId(id));
}

function setTabStops() {
  for (const members of GROUPS.map(membersOf)) {
    const stop = members.find((member) => member === document.activeElement) ??
      members.find((member) => member.getAttribute("aria-pressed") === "true") ?? members[0];
    for (const member of members) member.tabIndex = member === stop ? 0 : -1;
  }
}

function draw(focusKey = document.activeElement?.dataset.key) {
  if (stepsPlayed !== wantedStep()) readCluster();
  findPicked();
  all("#measure input")[picked.measure].checked = true;
  const found = runSearch();
  filterLists(found.matchesText);
  drawResults(found);
  drawFailure();
  drawStep();
  drawLegend(found.workloads);
  drawPanel();
  drawMap(found.nodes);
  drawWorkloads(found.workloads);
  if (focusKey) (withKey(focusKey) ?? byId("panel")).focus({ preventScroll: true });
  setTabStops();
}

// It takes a workload, a node, or both for a pod.
function showOnMap({ workload, node }) {
  changeView({ workload: workload?.id ?? "", node: node?.name ?? "" }, node ? `node ${node.name}` : `chip ${workload.id}`);
  byId("legend").scrollIntoView();
  bringPanelIntoView();
}

// The nearest member in a direction on the screen, or else the next or last in order.
function neighbour(members, from, [right, down]) {
  const origin = from.getBoundingClientRect();
  let best = members[members.indexOf(from) + right + down], least = Infinity;
  for (const member of members) {
    const box = member.getBoundingClientRect(), across = box.left - origin.left, below = box.top - origin.top;
    const ahead = across * right + below * down, aside = Math.abs(across * down + below * right);
    if (ahead > 1 && aside < (down ? origin.width : origin.height) && ahead + 3 * aside < least) {
      [best, least] = [member, ahead + 3 * aside];
    }
  }
  return best;
}

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function stepBack(from) {
  if (from === byId("search")) setSearch("");
  else if (picked.node || picked.workload) closePanel();
  else if (picked.failure) closeFailure();
  else setSearch("");
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { key, target } = event, members = GROUPS.map(membersOf).find((group) => group.includes(target));
  if (key === "Escape") {
    stepBack(target);
  } else if (key === "Enter" && target === byId("search")) {
    const best = byId("results").querySelector("button");
    if (best) best.click();
    else document.querySelector(".node")?.focus();
  } else if (members && (key === "Home" || key === "End")) {
    members.at(key === "Home" ? 0 : -1).focus();
  } else if (members && DIRECTIONS[key]) {
    neighbour(members, target, DIRECTIONS[key])?.focus();
  } else {
    return;
  }
  event.preventDefault();
  setTabStops();
});

document.addEventListener("click", ({ target }) => {
  const failure = target.closest("[data-failure]");
  if (failure && getSelection().isCollapsed || target.matches("[data-failure] button")) openFailure(failure.dataset.failure);
  if (target.dataset.step) openStep(target.dataset.step);
  if (target.dataset.workload) showOnMap({ workload: workloads[target.dataset.workload] });
});
byId("search").addEventListener("input", () => {
  extraTiles.clear();
  workloadRowsShown = WORKLOAD_ROWS;
});
byId("measure").addEventListener("change", ({ target }) => changeView({ measure: target.value }));
byId("more-workloads").addEventListener("click", () => {
  const firstNew = workloadRowsShown;
  workloadRowsShown += 10 * WORKLOAD_ROWS;
  draw();
  all("#workload-rows button")[firstNew].focus();
});

// A canvas follows neither the window's width nor the colour scheme by itself.
addEventListener("resize", () => crowded() && draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => crowded() && draw());

readCluster();
showAddress();

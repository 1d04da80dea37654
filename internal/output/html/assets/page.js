// Search, selection and the keyboard.

const search = document.getElementById("search");
const searchedSections = [...document.querySelectorAll("[data-searched]")].map((section) => ({
  section, items: [...section.querySelectorAll("[data-item]")].map((item) => ({ item, searched: item.textContent.toLowerCase() })),
}));

// Each of these groups is one stop for Tab, and arrow keys move within it.
const GROUPS = [["legend", ".chip"], ["zones", ".node"]];

function membersOf([id, selector]) {
  return [...document.getElementById(id).querySelectorAll(selector)];
}

function setTabStops() {
  for (const members of GROUPS.map(membersOf)) {
    const stop = members.find((member) => member === document.activeElement) ??
      members.find((member) => member.getAttribute("aria-pressed") === "true") ?? members[0];
    for (const member of members) member.tabIndex = member === stop ? 0 : -1;
  }
}

function filterSections() {
  let found = 0;
  for (const { section, items } of searchedSections) {
    for (const { item, searched } of items) item.hidden = !hasWords(searched);
    const shown = items.filter(({ item }) => !item.hidden).length;
    section.hidden = shown === 0;
    found += shown;
  }
  return found;
}

function draw(focusKey = document.activeElement?.dataset.key) {
  const foundNodes = matchingNodes(), foundWorkloads = rankedWorkloads.filter((workload) => hasWords(workload.searched));
  const findings = filterSections();
  drawLegend(foundWorkloads);
  drawPanel();
  drawMap(foundNodes);
  drawWorkloads(foundWorkloads);
  document.getElementById("found").textContent = view.words.length === 0 ? "" :
    `${count(foundNodes.length, "node")}, ${count(foundWorkloads.length, "workload")}, ${count(findings, "finding")}`;
  if (focusKey) (document.querySelector(`[data-key="${focusKey}"]`) ?? document.getElementById("panel")).focus({ preventScroll: true });
  setTabStops();
}

function select(change) {
  Object.assign(view, change);
  draw();
}

function showWorkload(workload) {
  Object.assign(view, { workload, node: null });
  draw(`chip-${workload.at}`);
  document.getElementById("cluster-title").scrollIntoView({ block: "nearest" });
}

function applySearch() {
  tilesShown.fill(FIRST_TILES);
  workloadRowsShown = WORKLOAD_ROWS;
  select({ words: search.value.toLowerCase().split(/\s+/).filter(Boolean) });
}

function clearSearch() {
  search.value = "";
  applySearch();
}

// The nearest member in a direction on the screen, or else the next or last in order.
function neighbour(members, from, [right, down]) {
  const origin = from.getBoundingClientRect();
  let best = members[members.indexOf(from) + right + down], least = Infinity;
  for (const member of members) {
    const box = member.getBoundingClientRect(), across = box.left - origin.left, below = box.top - origin.top;
    const ahead = across * right + below * down, aside = Math.abs(across * down + below * right);
    if (ahead > 1 && aside < (down ? origin.width : origin.height) && ahead + 3 * aside < least) [best, least] = [member, ahead + 3 * aside];
  }
  return best;
}

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { key, target } = event, members = GROUPS.map(membersOf).find((group) => group.includes(target));
  if (key === "/" && target !== search) {
    search.focus();
    search.select();
  } else if (key === "Escape") {
    if (target !== search && view.node) select({ node: null });
    else if (target !== search && view.workload) select({ workload: null });
    else clearSearch();
  } else if (key === "Enter" && target === search) {
    document.querySelector(".node")?.focus();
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
  if (target.dataset.workload) showWorkload(workloads[target.dataset.workload]);
  // A link must not lead to a card that the search hides.
  const link = target.closest("a");
  if (link && document.querySelector(link.hash).hidden) clearSearch();
});
search.addEventListener("input", applySearch);
document.getElementById("measure").addEventListener("change", ({ target }) => select({ measure: Number(target.value) }));
document.getElementById("more-workloads").addEventListener("click", () => {
  const firstNew = workloadRowsShown;
  workloadRowsShown += 10 * WORKLOAD_ROWS;
  draw();
  document.querySelectorAll("#workload-rows button")[firstNew].focus();
});

// A canvas follows neither the window's width nor the colour scheme by itself.
if (CROWDED) {
  addEventListener("resize", () => draw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());
}
let closedForPrint = [];
addEventListener("beforeprint", () => {
  closedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of closedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closedForPrint) details.open = false;
});

// A reload may have kept the controls' values.
view.measure = Number(document.querySelector("#measure :checked").value);
applySearch();

// A live page fetches itself again, and changes only what differs, so that the reader keeps their place.

const REFRESH_AFTER = 15_000;
const GIVE_UP_AFTER = 30_000;
// The reader and the script set these, and berth does not.
const OWN_ATTRIBUTES = ["open", "hidden", "tabindex"];
let lastUpdate = new Date(), nextRefresh, refreshing = false;

const keyOf = (node) => node.id || node.dataset?.row;

function patchAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (OWN_ATTRIBUTES.includes(name) || shown.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else shown.removeAttribute(name);
  }
}

// Children are paired by their keys, and those with none in order, by their kind.
function patchChildren(shown, fresh) {
  const slotOf = (child) => `${child.nodeName} ${keyOf(child) ?? ""}`;
  const unpaired = Map.groupBy(shown.childNodes, slotOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const kept = unpaired.get(slotOf(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const gone of [...unpaired.values()].flat()) gone.remove();
  // Moving an element would take its focus and its scroll position, so the text between elements moves instead.
  let previous = null;
  for (const child of wanted) {
    const next = previous ? previous.nextSibling : shown.firstChild;
    const nextElement = next instanceof Text ? next.nextElementSibling : next;
    if (child !== next && child !== nextElement) shown.insertBefore(child, next);
    previous = child;
  }
}

// What has data-drawn is the script's to fill.
function patch(shown, fresh) {
  if (!(shown instanceof Element)) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else if (!shown.matches("[data-drawn], noscript") && !shown.isEqualNode(fresh)) {
    patchAttributes(shown, fresh);
    patchChildren(shown, fresh);
  }
}

function update(fresh) {
  const policyOf = (page) => page.querySelector("meta[http-equiv=Content-Security-Policy]")?.content;
  if (!fresh.getElementById("map-data")) throw new Error("Something else now answers at this address");
  // Another release of berth has another script.
  if (policyOf(fresh) !== policyOf(document)) return location.reload();
  const focused = document.activeElement, data = fresh.getElementById("map-data").textContent;
  document.title = fresh.title;
  for (const part of ["header", "main"]) patch(document.querySelector(part), fresh.querySelector(part));
  searchedTexts = new WeakMap();
  if (data === byId("map-data").textContent) {
    filterLists(runSearch().matchesText);
  } else {
    byId("map-data").textContent = data;
    readCluster();
    draw();
  }
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

// It takes "" once the page is up to date.
function markStale(cause) {
  document.body.classList.toggle("stale", cause !== "");
  document.title = (cause && "Stale: ") + document.title.replace(/^Stale: /, "");
  const text = cause && `This page is stale. ${cause}. It shows how things stood at ${lastUpdate.toLocaleString()}, and keeps trying.`;
  if (byId("stale").textContent !== text) Object.assign(byId("stale"), { hidden: !cause, textContent: text });
}

async function fetchPage() {
  let response, text;
  try {
    response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(GIVE_UP_AFTER) });
    text = await response.text();
  } catch {
    throw new Error("berth does not answer");
  }
  if (!response.ok) throw new Error(`The server answers ${response.status}: ${text.trim().slice(0, 200)}`);
  return new DOMParser().parseFromString(text, "text/html");
}

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  clearTimeout(nextRefresh);
  try {
    update(await fetchPage());
    lastUpdate = new Date();
    markStale("");
  } catch (error) {
    markStale(error.message);
  }
  refreshing = false;
  nextRefresh = setTimeout(refresh, REFRESH_AFTER);
}

// Browsers slow the timers of a tab that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
nextRefresh = setTimeout(refresh, REFRESH_AFTER);

// What the reader has searched for and picked. It is kept in the address, so that a reload or a link shows the same.

// Each value is a string, and empty by default. at is the id of the element that a link led to.
const view = { search: "", workload: "", node: "", failure: "", step: "", measure: "", severity: "", at: "" };

function readAddress() {
  const fragment = location.hash.slice(1);
  const given = new URLSearchParams(fragment.includes("=") ? fragment : { at: fragment });
  for (const name of Object.keys(view)) view[name] = given.get(name) ?? "";
}

function writeAddress() {
  const given = Object.entries(view).filter(([, value]) => value);
  const fragment = given.length === 1 && view.at ? view.at : String(new URLSearchParams(given)).replaceAll("%2F", "/");
  history.replaceState(null, "", fragment ? `#${fragment}` : location.pathname + location.search);
}

const searchedWords = () => view.search.toLowerCase().split(/\s+/).filter(Boolean);

// Each kind of page has its own draw.
function changeView(change, focusKey) {
  Object.assign(view, { at: "" }, change);
  draw(focusKey);
  writeAddress();
}

function showAddress() {
  readAddress();
  byId("search").value = view.search;
  draw();
  if (view.at) reveal(view.at);
  else if (view.workload || view.node || view.failure || view.step) byId("map")?.scrollIntoView();
}

addEventListener("hashchange", showAddress);

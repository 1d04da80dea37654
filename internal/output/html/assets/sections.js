// What all pages do with the parts that berth wrote: filter them, fold long lists, follow links and copy commands.

// A list is an element with data-list, whose value is how many of its items show at first.
const unfolded = new Set();
let searchedTexts = new WeakMap();

function searchedText(item, list) {
  if (!searchedTexts.has(item)) searchedTexts.set(item, `${list.dataset.words ?? ""} ${item.textContent}`.toLowerCase());
  return searchedTexts.get(item);
}

// It returns how many items match.
function filterLists(matches) {
  let found = 0;
  for (const list of all("[data-list]")) {
    const items = all("[data-item]", list), more = list.querySelector(":scope > .more");
    const matching = items.filter((item) => matches(searchedText(item, list), list));
    const most = more && !unfolded.has(list.id) ? Number(list.dataset.list) : Infinity;
    const shown = new Set(matching.length > most + 1 ? matching.slice(0, most) : matching);
    for (const item of items) item.hidden = !shown.has(item);
    list.hidden = shown.size === 0;
    const left = matching.length - shown.size;
    if (more) Object.assign(more, { hidden: left === 0, textContent: `Show ${number(left)} more` });
    found += matching.length;
  }
  return found;
}

function unfold(list) {
  const wasHidden = all("[data-item][hidden]", list);
  unfolded.add(list.id);
  draw();
  const first = wasHidden.find((item) => !item.hidden);
  if (!first) return;
  first.tabIndex = -1;
  first.focus({ preventScroll: true });
}

// A link must not lead to something that is filtered out or folded away.
function reveal(id) {
  const target = byId(id);
  if (!target) return;
  if (!target.checkVisibility()) {
    unfolded.add(target.closest("[data-list]")?.id);
    draw();
  }
  if (!target.checkVisibility()) setSearch("", { severity: "" });
  view.at = id;
  writeAddress();
  for (const marked of all(".linked")) marked.classList.remove("linked");
  target.classList.toggle("linked", !target.matches("section"));
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function setSearch(search, change) {
  byId("search").value = search;
  changeView({ search, ...change });
}

// Browsers give a page the clipboard only on loopback, in a file or over TLS. Elsewhere the command is left selected.
async function copy(control) {
  const command = control.parentElement.querySelector("pre");
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    control.textContent = "Copied";
  } catch {
    control.textContent = "Selected";
  }
  control.addEventListener("blur", () => { control.textContent = "Copy"; }, { once: true });
}

document.addEventListener("click", (event) => {
  const { target } = event, link = target.closest("a[href^='#']");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    reveal(link.hash.slice(1));
  } else if (target.matches("[data-list] > .more")) {
    unfold(target.parentElement);
  } else if (target.matches(".copy")) {
    copy(target);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  byId("search").focus();
  byId("search").select();
});

byId("search").addEventListener("input", ({ target }) => changeView({ search: target.value }));

let closedForPrint = [], foldedForPrint = [];
addEventListener("beforeprint", () => {
  closedForPrint = all("details:not([open])");
  foldedForPrint = all("[data-list]").filter((list) => !unfolded.has(list.id));
  for (const details of closedForPrint) details.open = true;
  for (const list of foldedForPrint) unfolded.add(list.id);
  draw();
});
addEventListener("afterprint", () => {
  for (const details of closedForPrint) details.open = false;
  for (const list of foldedForPrint) unfolded.delete(list.id);
  draw();
});

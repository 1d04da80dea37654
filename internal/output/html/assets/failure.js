// One of capacity's failures, shown above the map.

function openFailure(lose) {
  setSearch("", { failure: lose, workload: "", node: "" });
  byId("failure").focus({ preventScroll: true });
  byId("map").scrollIntoView();
}

function closeFailure() {
  const opener = document.querySelector("[data-failure] [aria-pressed=true]");
  changeView({ failure: "" });
  opener?.focus();
}

function describeStranded({ at, status, causes }) {
  return element("li", "",
    element("div", "", workloadLink(workloads[at], "stranded"), ` ${status}`),
    element("div", "muted", ...causes.map((cause) => element("p", "", cause))));
}

function describeFailure(failure) {
  const andMore = (tag, left) => left > 0 && element(tag, "muted", `and ${count(left, `more ${words.workload}`)}`);
  const displaced = failure.displaced.map(([at, replicas]) => element("span", "", workloadLink(workloads[at], "moved"), ` ×${replicas}`));
  const copyButton = Object.assign(element("button", "copy", "Copy"), { type: "button" });
  return [
    button("close", "close failure", closeFailure, "Close"),
    element("div", "card-head", element("h3", "", sign(failure.tone), ` ${failure.title}`), element("span", "", failure.summary)),
    failure.remedy && element("p", "change", failure.remedy),
    failure.stranded.length && element("h4", "", "Stranded, and why"),
    failure.stranded.length &&
      element("ul", "stranded", ...failure.stranded.map(describeStranded), andMore("li", failure.moreStranded.length)),
    displaced.length && element("h4", "", "Displaced"),
    displaced.length && element("p", "displaced", ...displaced, andMore("span", failure.moreDisplaced)),
    failure.outages && element("p", "", `These lose every ready ${words.replica} at once: ${failure.outages}.`),
    failure.command && element("p", "purpose", `${failure.purpose}:`),
    failure.command && element("div", "copyable", element("pre", "shell", failure.command), copyButton),
  ];
}

function drawFailure() {
  const box = byId("failure"), { failure } = picked;
  for (const row of all("[data-failure]")) row.querySelector("button").setAttribute("aria-pressed", row.dataset.failure === failure?.lose);
  box.hidden = !failure;
  // Drawing it again would lose the reader's place in its lists.
  if (!failure || box.dataset.lose === failure.lose) return;
  box.dataset.lose = failure.lose;
  box.className = `card ${failure.tone}`;
  box.replaceChildren(...describeFailure(failure).filter(Boolean));
}

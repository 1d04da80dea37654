// The search. Every word has to match. A word that is the whole name of something stands for that, so app-7 is not app-70.

const MOST_RESULTS = 6;
const WHOLE = 0, START = 1, PART = 2, OTHER = 3;

// How well a word matches the best of some names.
function rankOf(word, ...names) {
  const lowered = names.map((name) => name.toLowerCase());
  if (lowered.includes(word)) return WHOLE;
  if (lowered.some((name) => name.startsWith(word))) return START;
  return lowered.some((name) => name.includes(word)) ? PART : OTHER;
}

const rankOfWorkload = (word, workload) => rankOf(word, workload.name, shortName(workload), `${workload.kind}/${shortName(workload)}`);

// It holds if a name is in a text, and is not just the start or the end of a longer word.
function mentions(text, name) {
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
    if (!/[a-z0-9]/.test(text.charAt(at - 1) + text.charAt(at + name.length))) return true;
  }
  return false;
}

// What one word matches: a test for workloads, one for nodes and one for the page's text, and a list of pods.
function meaningOf(word) {
  const named = new Set(workloads.filter((workload) => rankOfWorkload(word, workload) === WHOLE));
  const namedNode = nodes.find((node) => node.name.toLowerCase() === word);
  const podWord = word.replace(/^[^/]*\//, ""), namespace = word.slice(0, word.length - podWord.length);
  // A word that finds the workload would find each of its pods too.
  const inName = (pod) => pod.name.toLowerCase().includes(podWord) && !pod.workload.searched.includes(word) &&
    (namespace === "pod/" || pod.workload.name.startsWith(namespace));
  const somePods = podWord ? pods.filter(inName) : [];
  const namedPods = podWord ? pods.filter((pod) => pod.name.length === podWord.length && inName(pod)) : [];
  const whole = named.size > 0 || namedPods.length > 0 || Boolean(namedNode);
  const foundPods = whole ? namedPods : somePods;
  const owners = new Set(foundPods.map((pod) => pod.workload)), podNodes = new Set(foundPods.map((pod) => pod.node));
  const isWorkload = workloads.map((workload) => named.has(workload) || workload.searched.includes(word));
  const fillsNode = whole ? workloads.map((workload) => named.has(workload)) : isWorkload;
  // Testing each distinct text once keeps a keystroke cheap at thousands of nodes.
  const inText = (text) => whole ? mentions(text, word) : text.includes(word);
  const isLabel = texts.map((text) => inText(text.toLowerCase()));
  // Each node has its reason for refusing a replica that waits.
  const concernsAll = [...named].some((workload) => workload.waits) || whole && podNodes.has(undefined);
  const ownerNames = whole ? [...owners, ...named].map((workload) => workload.name.toLowerCase()) : [];
  return {
    pods: foundPods,
    workload: (workload) => isWorkload[workload.at] || owners.has(workload),
    text: (text) => inText(text) || ownerNames.some((name) => mentions(text, name)),
    node: (node) => concernsAll || podNodes.has(node) ||
      inText(`${node.name} ${zones[node.zone]} ${stateOf(node) ?? ""}`.toLowerCase()) ||
      node.labels.some((at) => isLabel[at]) || node.taints.some((at) => isLabel[at]) ||
      node.holds.some((at, i) => i % 2 === 0 && fillsNode[sizes[at].w]),
  };
}

function runSearch() {
  const typed = searchedWords(), meanings = typed.map(meaningOf);
  const best = (rank) => Math.min(OTHER, ...typed.map(rank));
  const ranked = rankedWorkloads.filter((workload) => meanings.every((meaning) => meaning.workload(workload)))
    .map((workload) => ({ workload, name: workload.name, kind: workload.kind, rank: best((word) => rankOfWorkload(word, workload)) }))
    .sort((a, b) => a.rank - b.rank);
  // What is picked stays on the map, whatever is searched for.
  const isPicked = (node) => node === picked.node || picked.workload?.replicas.has(node) || picked.workload?.waits;
  const matching = orderedNodes.filter((node) => meanings.every((meaning) => meaning.node(node))), matched = new Set(matching);
  const foundPods = meanings.flatMap((meaning) => meaning.pods)
    .filter((pod) => meanings.every((meaning) => meaning.workload(pod.workload)));
  const results = typed.length === 0 ? [] : [
    ...ranked,
    ...matching.map((node) => ({ node, name: node.name, kind: "node", rank: best((word) => rankOf(word, node.name)) })),
    ...foundPods.map((pod) => ({ ...pod, kind: words.replica, rank: best((word) => rankOf(word.replace(/^[^/]*\//, ""), pod.name)) })),
  ];
  return {
    workloads: ranked.map(({ workload }) => workload),
    nodes: matching.length ? orderedNodes.filter((node) => matched.has(node) || isPicked(node)) : [],
    results: results.filter(({ rank }) => rank < OTHER).sort((a, b) => a.rank - b.rank).slice(0, MOST_RESULTS),
    summary: typed.length === 0 ? "" :
      [count(matching.length, "node"), count(ranked.length, words.workload), foundPods.length && count(foundPods.length, words.replica)]
        .filter(Boolean).join(", "),
    matchesText: (text) => meanings.every((meaning) => meaning.text(text)),
  };
}

function drawResults({ results, summary }) {
  byId("found").textContent = summary;
  byId("results").replaceChildren(...results.map((result) =>
    button("chip", `result ${result.kind} ${result.name}`, () => showOnMap(result),
      result.name, " ", element("span", "muted", result.kind))));
}

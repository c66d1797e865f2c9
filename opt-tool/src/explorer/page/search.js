// Finding nodes by anything that the page shows of them.

// The sets of nodes that `query` stands for, in the model's order. A whole name finds only its node.
function matchesOf(report, query) {
  const exact = report.nodes.indexOf(query);
  if (exact >= 0) return [[exact]];
  const fits = (...words) => words.some((word) => word.toLowerCase().includes(query.toLowerCase()));
  const nodesOf = ({ origin }) => report.origins[origin];
  const named = [...report.nodes.keys()].filter((node) => fits(report.nodes[node], ...(report.kinds[node] ?? [])));
  const boxes = report.listings.flatMap((listing) => listing.picture);
  const shown = [
    ...named.filter((node) => report.kinds[node]).map((node) => [node]),
    ...boxes.filter((box) => fits(box.name, ...box.kinds)).map(nodesOf),
    ...report.kernels.filter((kernel) => fits(`@${kernel.name}`)).map(nodesOf),
  ];
  // Weights and lines of code are many, so they count only where nothing else does.
  const lines = () => report.listings.flatMap((listing) => rowsOf(listing).filter((row) => fits(row.text)));
  let found = withoutOverlaps(shown);
  if (found.length === 0) found = named.map((node) => [node]);
  if (found.length === 0) found = withoutOverlaps(lines().map(nodesOf));
  return found.toSorted((a, b) => a[0] - b[0]);
}

// A node is one match, at however many stages it is found.
function withoutOverlaps(sets) {
  const taken = new Set();
  return sets.filter((nodes) => {
    const isNew = nodes.length > 0 && !nodes.some((node) => taken.has(node));
    if (isNew) nodes.forEach((node) => taken.add(node));
    return isNew;
  });
}

function wireSearch(report, selection) {
  const [query, count] = [byId("query"), byId("matches")];
  report.kinds.forEach((_, node) => byId("node-names").append(element("option", { value: report.nodes[node] })));
  let current = -1;
  query.oninput = () => {
    current = -1;
    count.textContent = "";
  };
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    const matches = query.value ? matchesOf(report, query.value) : [];
    current = matches.length > 0 ? (current + 1) % matches.length : -1;
    count.textContent = matches.length > 0 ? `${current + 1} of ${matches.length}` : "no match";
    selection.set(matches[current] ?? []);
  };
}

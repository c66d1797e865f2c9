// Reads the data, and ties the views together through one selection of the model's nodes.

const byId = (id) => document.getElementById(id);

class Selection {
  nodes = new Set();
  touched = [];
  watchers = [];

  constructor(report) {
    this.report = report;
  }

  // `watcher` is told which view made each selection, since that one should not scroll.
  watch(watcher) {
    this.watchers.push(watcher);
  }

  choose(origin, source) {
    this.set(this.report.origins[origin], source);
  }

  set(nodes, source) {
    this.nodes = new Set(nodes);
    this.touched = this.report.origins.map((origin) => origin.some((node) => this.nodes.has(node)));
    this.announce(source);
  }

  announce(source) {
    this.watchers.forEach((watcher) => watcher(source));
  }

  touches(origin) {
    return this.touched[origin] ?? false;
  }

  describe(origin) {
    return this.report.origins[origin].map((node) => this.report.nodes[node]).join(", ");
  }
}

async function readReport() {
  const letters = atob(byId("data").textContent);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  const report = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  report.listings[0].label = "input";
  report.steps.forEach((step) => (report.listings[step.after].label ??= `after ${step.name}`));
  // The ops of each node that is drawn. The others are weights.
  report.kinds = [];
  for (const { origin, kinds } of report.listings[0].picture) {
    if (kinds[0] !== "output") report.origins[origin].forEach((node) => (report.kinds[node] ??= []).push(...kinds));
  }
  return report;
}

function showPictures(report, selection) {
  const picture = new Picture(byId("canvas"), report, selection);
  const drawn = report.listings.filter((listing) => listing.picture.length > 0);
  const buttons = drawn.map((listing) => {
    const onclick = () => {
      buttons.forEach((other) => (other.ariaPressed = other === button));
      picture.show(listing.picture);
    };
    const button = element("button", { onclick }, listing === report.listings[0] ? "input" : listing.stage);
    return button;
  });
  byId("drawing").hidden = drawn.length === 0;
  byId("pictures").append(...buttons);
  byId("zoom-in").onclick = () => picture.scale(1.25);
  byId("zoom-out").onclick = () => picture.scale(0.8);
  buttons[0]?.click();
}

// The selected nodes, and what passes said about them.
function showSelection(report, selection) {
  const footer = byId("selection");
  footer.replaceChildren(selection.nodes.size > 0 ? "" : "Click a node or a line of code to follow it through every stage.");
  for (const node of selection.nodes) {
    footer.append(element("button", { className: "cut", onclick: () => selection.set([node]) }, report.nodes[node]));
  }
  const remarks = report.steps.flatMap((step) =>
    step.remarks.filter(({ origin }) => selection.touches(origin)).map(({ message }) => `${step.name}: ${message}`));
  new Set(remarks).forEach((remark) => footer.append(element("div", { className: "faint" }, remark)));
}

// A whole name finds its node. Anything else finds the next node whose name or op contains it.
function find(report, selection, query) {
  const exact = report.nodes.indexOf(query);
  const fits = (node) => [report.nodes[node], ...(report.kinds[node] ?? [])].some((it) => it.toLowerCase().includes(query.toLowerCase()));
  const all = exact >= 0 ? [exact] : [...report.nodes.keys()].filter(fits);
  const found = all.some((node) => report.kinds[node]) ? all.filter((node) => report.kinds[node]) : all;
  const [current = -1] = selection.nodes;
  const next = found.find((node) => node > current) ?? found[0];
  selection.set(next === undefined ? [] : [next]);
  return next !== undefined;
}

function wireSearch(report, selection) {
  const query = byId("query");
  report.kinds.forEach((_, node) => byId("node-names").append(element("option", { value: report.nodes[node] })));
  query.oninput = () => query.setCustomValidity("");
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    query.setCustomValidity(find(report, selection, query.value) ? "" : "No node has that in its name.");
    query.reportValidity();
  };
}

function showTab(name, selection) {
  for (const tab of ["stages", "passes"]) {
    byId(tab).hidden = tab !== name;
    byId(`show-${tab}`).ariaPressed = tab === name;
  }
  // A hidden view could not scroll to the selection.
  selection.announce();
}

async function main() {
  const report = await readReport();
  const selection = new Selection(report);
  const total = milliseconds(report.steps.reduce((sum, step) => sum + step.ms, 0));
  document.title = `${report.title} · rt report`;
  byId("title").textContent = report.title;
  byId("summary").textContent = `${report.kinds.filter(Boolean).length} nodes, ${report.steps.length} passes`;
  byId("total").textContent = `time (${total} in all), lines added and removed`;
  Object.assign(byId("errors"), { textContent: report.errors.join("\n"), hidden: report.errors.length === 0 });

  const stages = new Set(report.listings.map((listing) => listing.stage));
  stages.forEach((stage) => byId("listings").append(stagePane(report, stage, selection)));
  showPictures(report, selection);
  const passes = new Passes(byId("steps"), byId("change"), report, selection);
  selection.watch(() => showSelection(report, selection));
  wireSearch(report, selection);
  ["stages", "passes"].forEach((tab) => (byId(`show-${tab}`).onclick = () => showTab(tab, selection)));
  addEventListener("keydown", (event) => event.key === "Escape" && selection.set([]));

  // The address may name a node and a pass, so that a link can point at them.
  const follow = () => {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const named = report.steps.findIndex((step) => step.name === wanted.get("pass"));
    const failed = report.steps.findIndex((step) => step.failed);
    const changing = report.steps.findIndex((step) => step.before !== step.after);
    passes.show([named, failed, changing, 0].find((index) => index >= 0));
    showTab(named >= 0 ? "passes" : "stages", selection);
    if (wanted.has("node")) find(report, selection, wanted.get("node"));
  };
  addEventListener("hashchange", follow);
  follow();
}

main().then(
  () => (document.body.dataset.state = "ready"),
  (error) => {
    Object.assign(byId("errors"), { textContent: `This report cannot be shown: ${error}`, hidden: false });
    document.body.dataset.state = "broken";
  },
);

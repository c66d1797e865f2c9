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

  // The code of a shared kernel comes from all its calls. One is chosen, so that all views show it.
  choose(origin, source) {
    const calls = this.report.shared.find(([first]) => first.codeOrigin === origin) ?? [];
    const call = calls.find((it) => this.touches(it.origin)) ?? calls[0];
    this.set(this.report.origins[call?.origin ?? origin], source);
  }

  set(nodes, source) {
    this.nodes = new Set(nodes);
    this.touched = this.report.origins.map((origin) => origin.some((node) => this.nodes.has(node)));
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
  // The calls of each kernel that serves several parts of the model.
  const calls = [...Map.groupBy(report.kernels, (kernel) => kernel.name).values()];
  report.shared = calls.filter((all) => all.some((it) => it.origin !== it.codeOrigin));
  return report;
}

// The buttons that choose which stage is drawn.
class Pictures {
  current = "input";

  constructor(report, selection) {
    this.picture = new Picture(byId("canvas"), report, selection);
    this.choices = report.listings.filter((listing) => listing.picture.length > 0).map((listing) => {
      const name = listing === report.listings[0] ? "input" : listing.stage;
      return { name, listing, button: element("button", { onclick: () => this.show(name) }, name) };
    });
    byId("drawing").hidden = this.choices.length === 0;
    byId("pictures").append(...this.choices.map((choice) => choice.button));
    byId("zoom-in").onclick = () => this.picture.scale(1.25);
    byId("zoom-out").onclick = () => this.picture.scale(0.8);
  }

  // Says whether there is such a picture. If not, the first is shown.
  show(name) {
    const chosen = this.choices.find((choice) => choice.name === name) ?? this.choices[0];
    if (!chosen) return false;
    this.current = chosen.name;
    this.choices.forEach((choice) => (choice.button.ariaPressed = choice === chosen));
    this.picture.show(chosen.listing.picture);
    this.onchange?.();
    return chosen.name === name;
  }
}

class Tabs {
  constructor(names) {
    this.names = names;
    for (const name of names) Object.assign(byId(`show-${name}`), { hidden: false, onclick: () => this.show(name) });
  }

  // Says whether there is such a tab. If not, the first is shown.
  show(name) {
    this.current = this.names.includes(name) ? name : this.names[0];
    for (const tab of this.names) {
      byId(tab).hidden = tab !== this.current;
      byId(`show-${tab}`).ariaPressed = tab === this.current;
    }
    this.onchange?.();
    return this.current === name;
  }
}

// The selected nodes, and what passes said about them.
function showSelection(report, selection) {
  const footer = byId("selection");
  footer.replaceChildren(selection.nodes.size > 0 ? "" : "Click a node or a line of code to follow it through every stage.");
  for (const node of selection.nodes) {
    footer.append(element("button", { className: "cut", onclick: () => selection.set([node]) }, report.nodes[node]));
  }
  const result = report.listings.findLast((it) => it.stage === "graph")?.picture.findLast((box) => selection.touches(box.origin));
  if (result) footer.append(element("span", { className: "shape faint" }, result.type));
  for (const calls of report.shared.filter((all) => all.some((call) => selection.touches(call.origin)))) {
    const links = calls.map(({ origin }, at) => element("a", {
      title: selection.describe(origin), ariaCurrent: selection.touches(origin), onclick: () => selection.choose(origin),
    }, `${at + 1}`));
    footer.append(element("div", { className: "shared faint" }, `The kernel @${calls[0].name} is shared by ${calls.length} calls:`, ...links));
  }
  const remarks = report.steps.flatMap((step) =>
    step.remarks.filter(({ origin }) => selection.touches(origin)).map(({ message }) => `${step.name}: ${message}`));
  new Set(remarks).forEach((remark) => footer.append(element("div", { className: "faint" }, remark)));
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
  const pictures = new Pictures(report, selection);
  const passes = new Passes(byId("steps"), byId("change"), report, selection);
  const tabs = new Tabs(["stages", "passes", ...(report.kernels.length > 0 ? ["cost"] : [])]);
  new CostTable(byId("kernels"), report, selection);
  selection.watch(() => showSelection(report, selection));
  wireSearch(report, selection);
  addEventListener("keydown", (event) => event.key === "Escape" && selection.set([]));
  new Address(report, selection, tabs, passes, pictures);
}

main().then(
  () => (document.body.dataset.state = "ready"),
  (error) => {
    Object.assign(byId("errors"), { textContent: `This report cannot be shown: ${error}`, hidden: false });
    document.body.dataset.state = "broken";
  },
);

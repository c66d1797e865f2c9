// The part of the address after `#`, which says what the page shows. A copied link opens the same.

class Address {
  // While a link is followed the address stays as it was typed, even if it matches nothing.
  isFollowing = false;

  constructor(report, selection, tabs, passes, pictures) {
    Object.assign(this, { report, selection, tabs, passes, pictures });
    selection.watch(() => this.write());
    [tabs, passes, pictures].forEach((view) => (view.onchange = () => this.write()));
    addEventListener("hashchange", () => this.follow());
    this.follow();
  }

  // The positions of the steps that run the pass `name`.
  runsOf(name) {
    const runs = (step) => step.name === name || step.name.split(", ").includes(name);
    return [...this.report.steps.keys()].filter((index) => runs(this.report.steps[index]));
  }

  write() {
    if (this.isFollowing) return;
    const shown = new URLSearchParams();
    const step = this.report.steps[this.passes.current];
    if (this.tabs.current === "cost") shown.set("view", "cost");
    if (this.tabs.current === "passes" && step) {
      const run = this.runsOf(step.name).indexOf(this.passes.current) + 1;
      shown.set("pass", step.name);
      if (run > 1) shown.set("run", run);
    }
    if (this.tabs.current === "stages" && this.pictures.current !== "input") shown.set("picture", this.pictures.current);
    this.selection.nodes.forEach((node) => shown.append("node", this.report.nodes[node]));
    history.replaceState(null, "", `#${shown.toString().replaceAll("%2F", "/")}`);
    byId("notice").hidden = true;
  }

  follow() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const lacks = [];
    this.isFollowing = true;
    const step = this.wantedStep(wanted, lacks);
    const failed = this.report.steps.findIndex((it) => it.failed);
    const changing = this.report.steps.findIndex((it) => it.before !== it.after);
    this.passes.show([step, failed, changing, 0].find((index) => index >= 0));
    const view = wanted.get("view") ?? (step >= 0 ? "passes" : "stages");
    if (!this.tabs.show(view)) lacks.push(`no view “${view}”`);
    const picture = wanted.get("picture") ?? "input";
    if (!this.pictures.show(picture) && wanted.has("picture")) lacks.push(`no picture “${picture}”`);
    const nodes = wanted.getAll("node").flatMap((name) => {
      const [first] = matchesOf(this.report, name);
      if (!first) lacks.push(`no node “${name}”`);
      return first ?? [];
    });
    this.selection.set(wanted.has("node") ? nodes : this.report.origins[this.report.failed]);
    this.isFollowing = false;
    Object.assign(byId("notice"), { textContent: `This report has ${lacks.join(", and ")}.`, hidden: lacks.length === 0 });
  }

  // -1 if the link names no pass that ran.
  wantedStep(wanted, lacks) {
    if (!wanted.has("pass")) return -1;
    const [name, run] = [wanted.get("pass"), wanted.get("run") ?? "1"];
    const runs = this.runsOf(name);
    const step = runs[Number(run) - 1];
    if (runs.length === 0) lacks.push(`no pass “${name}”`);
    else if (step === undefined) lacks.push(`no run ${run} of “${name}”, only ${runs.length}`);
    return step ?? -1;
  }
}

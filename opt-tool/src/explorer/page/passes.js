// The passes, with what each took and what it changed.

const CONTEXT_LINES = 3;

const milliseconds = (ms) => `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;

function changedLines(report, step) {
  const kept = step.kept.reduce((sum, [, , length]) => sum + length, 0);
  return [step.after, step.before].map((listing) => report.listings[listing].origins.length - kept);
}

function diffRows(report, step, isWhole) {
  const [before, after] = [step.before, step.after].map((listing) => rowsOf(report.listings[listing]));
  const rows = [];
  const copy = (from, start, end, kind, sign) => {
    for (const row of from.slice(start, end)) rows.push({ ...row, kind, text: `${sign} ${row.text}` });
  };
  let [old, now] = [0, 0];
  for (const [from, to, length] of [...step.kept, [before.length, after.length, 0]]) {
    copy(before, old, from, "removed", "-");
    copy(after, now, to, "added", "+");
    [old, now] = [from + length, to + length];
    const head = from === 0 && to === 0 ? 0 : CONTEXT_LINES;
    const tail = old === before.length && now === after.length ? 0 : CONTEXT_LINES;
    const skipped = isWhole ? 0 : length - head - tail;
    if (skipped > 1) {
      copy(after, to, to + head, "", " ");
      rows.push({ number: "", text: `  ⋯ ${skipped} unchanged lines`, origin: 0, kind: "skipped" });
    }
    copy(after, skipped > 1 ? now - tail : to, now, "", " ");
  }
  return rows;
}

class Passes {
  constructor(list, pane, report, selection) {
    Object.assign(this, { report, selection });
    this.view = new CodeView(selection);
    this.heading = element("b", { className: "cut" });
    this.figures = element("span", { className: "cut" });
    this.whole = element("input", { type: "checkbox", onchange: () => this.show(this.current) });
    this.remarks = element("div", { id: "remarks" });
    const bar = element("div", { className: "bar" }, this.heading, this.figures, element("span", { className: "gap" }),
      element("label", {}, this.whole, " all lines"), ...this.view.controls);
    pane.append(bar, this.view.element, this.remarks);

    const slowest = Math.max(...report.steps.map((step) => step.ms));
    const stageOf = (step) => step && report.listings[step.after].stage;
    this.buttons = report.steps.map((step, index) => {
      if (stageOf(step) !== stageOf(report.steps[index - 1])) list.append(element("h2", {}, stageOf(step)));
      return list.appendChild(this.button(step, index, slowest));
    });
  }

  button(step, index, slowest) {
    const [added, removed] = changedLines(this.report, step);
    const meter = element("span", { className: "meter" });
    meter.style.width = `${(100 * step.ms) / slowest}%`;
    const className = `step ${step.failed ? "failed" : added + removed === 0 ? "idle" : ""}`;
    return element("button", { className, onclick: () => this.show(index) },
      element("span", { className: "cut" }, step.name + (step.failed ? " (failed)" : "")), meter,
      element("span", { className: "time" }, milliseconds(step.ms)),
      element("span", { className: "plus" }, added ? `+${added}` : ""),
      element("span", { className: "minus" }, removed ? `−${removed}` : ""));
  }

  show(index) {
    const step = this.report.steps[index];
    if (!step) return;
    this.current = index;
    this.buttons.forEach((button, at) => (button.ariaPressed = at === index));
    const [before, after] = [step.before, step.after].map((listing) => this.report.listings[listing].ops);
    const counts = step.counts.map(([name, count]) => `${name}: ${count}`);
    this.heading.textContent = step.name;
    this.figures.textContent = [...(before && after ? [`${before} → ${after} ops`] : []), ...counts].join(" · ");
    this.view.show(diffRows(this.report, step, this.whole.checked));
    this.onchange?.();
    this.remarks.hidden = step.remarks.length === 0;
    this.remarks.replaceChildren();
    for (const { message, origin } of step.remarks) {
      const nodes = element("span", { className: "faint" }, this.selection.describe(origin));
      const onclick = () => this.selection.choose(origin);
      this.remarks.append(element("button", { className: "remark cut", onclick }, `${message} `, nodes));
    }
  }
}

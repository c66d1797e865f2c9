// The kernels, with their arithmetic and their measured times.

function flopsText(flops) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(flops, 1)) / 3));
  return `${Number((flops / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T"][power]}FLOP`;
}

const timeText = (ms) => `${ms.toFixed(3)} ms`;

// What the picture shows of a kernel: its time if that was measured, or else its FLOPs.
function measureOf(report) {
  const isTimed = report.kernels.some((kernel) => kernel.ms !== null);
  if (isTimed) return { isTimed, of: (kernel) => kernel.ms ?? 0, text: timeText };
  return { isTimed, of: (kernel) => kernel.flops ?? 0, text: flopsText };
}

// Each column's value for a kernel is null where that is unknown.
function costColumns(report, selection) {
  const measure = measureOf(report);
  const total = report.kernels.reduce((sum, kernel) => sum + measure.of(kernel), 0);
  const rate = ({ flops, ms }) => (flops && ms ? flops / ms / 1e6 : null);
  const timed = [
    { title: "time", of: (kernel) => kernel.ms, text: timeText },
    { title: "GFLOP/s", of: rate, text: (it) => it.toFixed(1) },
  ];
  return [
    { title: "order", of: (kernel) => report.kernels.indexOf(kernel) + 1, text: String, ascends: true },
    { title: "FLOPs", of: (kernel) => kernel.flops, text: flopsText },
    ...(measure.isTimed ? timed : []),
    { title: "share", of: (kernel) => (total ? measure.of(kernel) / total : null), text: (it) => `${(100 * it).toFixed(1)}%` },
    { title: "kernel", of: (kernel) => kernel.name, text: String, ascends: true, isText: true },
    { title: "nodes", of: (kernel) => selection.describe(kernel.origin), text: String, ascends: true, isText: true },
  ];
}

class CostTable {
  constructor(table, report, selection) {
    this.columns = costColumns(report, selection);
    this.headings = this.columns.map((column) => {
      const button = element("button", { onclick: () => this.sort(column) }, column.title);
      return element("th", { className: column.isText ? "text" : "" }, button);
    });
    this.rows = report.kernels.map((kernel) => {
      const values = this.columns.map((column) => column.of(kernel));
      const cells = this.columns.map((column, at) =>
        element("td", { className: column.isText ? "text" : "" }, values[at] === null ? "–" : column.text(values[at])));
      return { kernel, values, drawn: element("tr", { onclick: () => selection.choose(kernel.origin, this) }, ...cells) };
    });
    this.body = element("tbody");
    table.append(element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.sort(this.columns.find((column) => column.title === "share"));
    selection.watch(() => this.rows.forEach(({ kernel, drawn }) => drawn.classList.toggle("marked", selection.touches(kernel.origin))));
  }

  // Sorting by the same column again turns the order round.
  sort(column) {
    this.ascends = column === this.sortedBy ? !this.ascends : Boolean(column.ascends);
    this.sortedBy = column;
    const at = this.columns.indexOf(column);
    const order = (a, b) => (column.isText ? a.localeCompare(b) : (a ?? -1) - (b ?? -1));
    const sorted = this.rows.toSorted((a, b) => (this.ascends ? 1 : -1) * order(a.values[at], b.values[at]));
    this.body.replaceChildren(...sorted.map((row) => row.drawn));
    this.headings.forEach((heading, index) => {
      heading.ariaSort = index === at ? (this.ascends ? "ascending" : "descending") : null;
    });
  }
}

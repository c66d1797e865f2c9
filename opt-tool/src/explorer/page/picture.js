// The graph as a picture.

const FAMILIES = {
  port: /^(input|output)$/,
  product: /conv|matmul|attention/,
  statistic: /pool|reduce|norm|softmax/,
};
const MARGIN = 16;
// Boxes grow for the longest shape, up to the widest of these. A letter of a shape is about so wide.
const BOX_WIDTHS = [160, 340];
const LETTER_WIDTH = 5.9;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

const keepStart = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
// Names of nodes are paths, which differ at the end.
const keepEnd = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);

class Picture {
  zoom = 1;
  boxes = [];

  constructor(canvas, report, selection) {
    Object.assign(this, { canvas, report, selection });
    selection.watch((source) => this.mark(source !== this));
    new ResizeObserver(() => this.mark(this.owesScroll)).observe(canvas);
  }

  show(boxes) {
    const longest = boxes.reduce((most, box) => Math.max(most, box.type.length), 0);
    BOX.width = Math.min(BOX_WIDTHS[1], Math.max(BOX_WIDTHS[0], Math.ceil((longest + 2) * LETTER_WIDTH)));
    this.costs = this.costsOf(boxes);
    const { centres, items } = layOut(boxes);
    const reach = (measure) => items.reduce((most, item) => Math.max(most, measure(item)), 0) + MARGIN;
    const left = reach((it) => it.width / 2 - it.x);
    this.size = [left + reach((it) => it.x + it.width / 2), MARGIN + reach((it) => it.y + BOX.height / 2)];
    this.svg = shape("svg", { viewBox: `${-left} ${-MARGIN} ${this.size.join(" ")}` }, ...this.edges(items));
    this.boxes = boxes.map((box, at) => ({ origin: box.origin, drawn: this.svg.appendChild(this.box(box, centres[at])) }));
    this.canvas.replaceChildren(this.svg);
    this.scale(1);
    this.canvas.scrollTo(left * this.zoom - this.canvas.clientWidth / 2, 0);
    this.mark(true);
  }

  // For each box's origin, the cost of all the kernels that compute any of it.
  costsOf(boxes) {
    const { kernels, origins } = this.report;
    const measure = measureOf(this.report);
    const uses = kernels.flatMap((kernel) => origins[kernel.origin].map((node) => ({ node, kernel })));
    const byNode = Map.groupBy(uses, (use) => use.node);
    const amounts = new Map(boxes.map(({ origin }) => {
      const own = new Set(origins[origin].flatMap((node) => byNode.get(node) ?? []).map((use) => use.kernel));
      return [origin, [...own].reduce((sum, kernel) => sum + measure.of(kernel), 0)];
    }));
    return { amounts, text: measure.text, most: [...amounts.values()].reduce((a, b) => Math.max(a, b), 0) };
  }

  // A bar along the foot of a box, and its figure.
  costMarks(origin) {
    const { amounts, text, most } = this.costs;
    const amount = amounts.get(origin);
    if (!amount) return [];
    const width = ((BOX.width - 8) * amount) / most;
    return [
      shape("rect", { class: "cost", x: 4 - BOX.width / 2, y: BOX.height / 2 - 3, width, height: 3 }),
      shape("text", { class: "cost", x: BOX.width / 2, y: BOX.height / 2 + 10 }, text(amount)),
    ];
  }

  edges(items) {
    let [lines, arrows] = ["", ""];
    for (const { x, y, width, above } of items) {
      const top = y - BOX.height / 2;
      const sources = above.toSorted((a, b) => a.x - b.x);
      sources.forEach((source, at) => {
        const end = x + (at - (sources.length - 1) / 2) * Math.min(24, width / sources.length);
        const bottom = source.y + BOX.height / 2;
        const middle = (bottom + top) / 2;
        lines += `M${source.x} ${bottom}C${source.x} ${middle} ${end} ${middle - 4} ${end} ${top - 4}V${top}`;
        if (width > 0) arrows += `M${end} ${top}l-3 -5h6z`;
      });
      if (width === 0) lines += `v${BOX.height}`;
    }
    return [shape("path", { class: "edge", d: lines }), shape("path", { class: "arrow", d: arrows })];
  }

  box(box, { x, y }) {
    const nodes = this.report.origins[box.origin];
    // A nest is better told by the model's ops that it computes.
    const inherited = box.kinds.some((kind) => kind === "nest" || kind === "strips") ? nodes.flatMap((node) => this.report.kinds[node] ?? []) : [];
    const kinds = [...new Set(inherited.length > 0 ? inherited : box.kinds)].join(" + ");
    const family = Object.keys(FAMILIES).find((name) => FAMILIES[name].test(kinds)) ?? "";
    const names = nodes.map((node) => this.report.nodes[node]);
    const name = family !== "port" && names.length === 1 ? names[0] : box.name || names.at(-1) || "";
    const hasFailed = family !== "port" && nodes.some((node) => this.report.origins[this.report.failed].includes(node));
    const letters = Math.floor(BOX.width / LETTER_WIDTH);
    const drawn = shape("g", { class: `box ${family} ${hasFailed ? "failed" : ""}`, transform: `translate(${x} ${y})` },
      shape("title", {}, [kinds, ...names, box.type].join("\n")),
      shape("rect", { x: -BOX.width / 2, y: -BOX.height / 2, ...BOX, rx: 6 }),
      shape("text", { class: "kind", y: -8 }, keepStart(kinds, 21)),
      shape("text", { class: "name", y: 5 }, keepEnd(name, letters)),
      shape("text", { class: "shape", y: 17 }, keepStart(box.type, letters - 1)),
      ...(family === "port" ? [] : this.costMarks(box.origin)));
    drawn.onclick = () => this.selection.choose(box.origin, this);
    return drawn;
  }

  // Keeps the middle of the view where it is.
  scale(factor) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.canvas;
    const zoom = Math.min(2, Math.max(0.1, this.zoom * factor));
    const moved = (start, length) => ((start + length / 2) * zoom) / this.zoom - length / 2;
    Object.assign(this.svg.style, { width: `${this.size[0] * zoom}px`, height: `${this.size[1] * zoom}px` });
    this.canvas.scrollTo(moved(scrollLeft, clientWidth), moved(scrollTop, clientHeight));
    this.zoom = zoom;
  }

  mark(scrolls) {
    const marked = this.boxes.filter(({ origin, drawn }) => drawn.classList.toggle("marked", this.selection.touches(origin)));
    // A hidden picture cannot scroll, so it does when it is shown.
    this.owesScroll = scrolls && this.canvas.clientHeight === 0;
    if (scrolls) marked[0]?.drawn.scrollIntoView({ block: "center", inline: "center" });
  }
}

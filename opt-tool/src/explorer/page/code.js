// Lines of code, of which only those in sight exist as elements.

const ROW_HEIGHT = 18;
const TOKEN = /("(?:[^"\\]|\\.)*")|(%[\w.$#-]+)|(@[\w.$]+)|\b((?:tensor|memref|vector)<[^>]*>+)|\b([a-z]+\.[a-z_.]+)\b/g;
const TOKEN_CLASSES = ["string", "value", "symbol", "type", "op"];

// Children that are strings become text nodes. Nothing in this page parses markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function coloured(line) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(TOKEN)) {
    const className = TOKEN_CLASSES[match.slice(1).findIndex(Boolean)];
    parts.push(line.slice(end, match.index), element("span", { className }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, line.slice(end)];
}

// Each row is { number, text, origin, kind }. `kind` is a class, such as "added".
class CodeView {
  rows = [];
  // The runs of marked rows, as [first, length], and the one that was last shown.
  runs = [];
  current = 0;
  // The rows that exist as elements are those from `first` on.
  first = 0;
  // How far the view is scrolled. A hidden element can neither scroll nor remember that.
  top = 0;

  constructor(selection) {
    this.selection = selection;
    this.sheet = element("div");
    this.element = element("div", { className: "code", tabIndex: 0, onscroll: () => this.scrolled() }, this.sheet);
    this.position = element("span", { className: "position" });
    this.arrows = [["↑", "Previous", -1], ["↓", "Next", 1]].map(([sign, word, by]) =>
      element("button", { title: `${word} part of the selection`, onclick: () => this.step(by) }, sign));
    this.controls = [this.position, ...this.arrows];
    new ResizeObserver(() => this.scrollTo(this.top)).observe(this.element);
    selection.watch((source) => this.mark(source !== this));
  }

  show(rows) {
    this.rows = rows;
    const widest = rows.reduce((most, row) => Math.max(most, row.text.length), 0);
    Object.assign(this.sheet.style, { height: `${rows.length * ROW_HEIGHT}px`, width: `${widest + 9}ch` });
    this.sheet.replaceChildren();
    this.element.scrollLeft = 0;
    this.scrollTo(0);
    this.mark(true);
  }

  mark(scrolls) {
    this.runs = [];
    this.rows.forEach((row, index) => {
      if (!this.selection.touches(row.origin)) return;
      const last = this.runs.at(-1);
      if (last && last[0] + last[1] === index) last[1] += 1;
      else this.runs.push([index, 1]);
    });
    // The longest run is the kernel itself, rather than a weight or a call.
    this.current = this.runs.reduce((best, run, index) => (run[1] >= this.runs[best][1] ? index : best), 0);
    this.step(0, scrolls);
  }

  step(by, scrolls = true) {
    const count = this.runs.length;
    this.arrows.forEach((arrow) => (arrow.disabled = count === 0));
    this.position.textContent = this.selection.nodes.size > 0 ? "not here" : "";
    if (count > 0) {
      this.current = (this.current + by + count) % count;
      this.position.textContent = `${this.current + 1} of ${count}`;
      if (scrolls) this.scrollTo((this.runs[this.current][0] - 2) * ROW_HEIGHT);
    }
    this.draw();
  }

  scrollTo(top) {
    this.top = top;
    this.element.scrollTop = top;
    this.draw();
  }

  scrolled() {
    if (this.element.clientHeight > 0) this.top = this.element.scrollTop;
    this.draw();
  }

  // Rows that stay in sight keep their elements, and none is removed while text is selected here.
  draw() {
    const drawn = this.sheet.children;
    let first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    let end = Math.min(this.rows.length, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 2);
    const text = getSelection();
    if (!text.isCollapsed && this.sheet.contains(text.anchorNode)) {
      first = Math.min(first, this.first);
      end = Math.max(end, this.first + drawn.length);
    }
    for (; drawn.length > 0 && this.first < first; this.first++) this.sheet.firstChild.remove();
    while (drawn.length > 0 && this.first + drawn.length > end) this.sheet.lastChild.remove();
    if (drawn.length === 0) this.first = first;
    while (this.first > first) this.sheet.prepend(this.row(--this.first));
    for (let index = this.first + drawn.length; index < end; index++) this.sheet.append(this.row(index));
    this.sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
    [...drawn].forEach((row, at) => row.classList.toggle("marked", this.selection.touches(this.rows[first + at].origin)));
  }

  row(index) {
    const { number, text, origin, kind } = this.rows[index];
    const className = ["row", kind, origin && "linked"].filter(Boolean).join(" ");
    // A drag selects text to copy, and not a node.
    const onclick = () => origin && getSelection().isCollapsed && this.selection.choose(origin, this);
    return element("div", { className, onclick }, element("span", { className: "number" }, `${number}`), ...coloured(text));
  }
}

function rowsOf(listing) {
  listing.rows ??= listing.text.split("\n").map((text, at) => ({ number: at + 1, text, origin: listing.origins[at] }));
  return listing.rows;
}

// One stage's text, after any of its passes.
function stagePane(report, stage, selection) {
  const view = new CodeView(selection);
  const options = report.listings.flatMap((listing, value) =>
    listing.stage === stage ? [element("option", { value }, listing.label)] : []);
  const show = () => view.show(rowsOf(report.listings[choice.value]));
  const choice = element("select", { ariaLabel: `Which ${stage} text`, onchange: show }, ...options);
  choice.selectedIndex = options.length - 1;
  const enlarge = () => pane.classList.toggle("alone");
  const bar = element("div", { className: "bar" }, element("b", {}, stage), choice, element("span", { className: "gap" }),
    ...view.controls, element("button", { className: "enlarge", title: "Enlarge or restore", onclick: enlarge }, "⤢"));
  const pane = element("section", { className: "pane", id: stage }, bar, view.element);
  show();
  return pane;
}

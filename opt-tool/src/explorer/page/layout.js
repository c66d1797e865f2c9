// Places boxes in layers, from the inputs down. Each box comes after those that it reads.

const BOX = { width: 160, height: 46 };
const LAYER_HEIGHT = 68;
const GAP = 14;

function layersOf(boxes) {
  const layers = [];
  boxes.forEach((box) => layers.push(box.inputs.reduce((deepest, input) => Math.max(deepest, layers[input] + 1), 0)));
  // An input waits just above its first reader, so that a cache's many inputs make no wide row.
  const firstRead = boxes.map(() => Infinity);
  boxes.forEach((box, at) => box.inputs.forEach((input) => (firstRead[input] = Math.min(firstRead[input], layers[at]))));
  return layers.map((layer, at) => (boxes[at].inputs.length === 0 && firstRead[at] < Infinity ? firstRead[at] - 1 : layer));
}

// Gives each box's centre, and each edge's points. Edges from one box share their way down, as one
// waypoint in each layer that they cross.
function layOut(boxes) {
  const layers = [];
  const add = (layer, width, above) => {
    const item = { layer, width, above, x: 0, y: layer * LAYER_HEIGHT + BOX.height / 2 };
    (layers[layer] ??= []).push(item);
    return item;
  };
  const centres = layersOf(boxes).map((layer) => add(layer, BOX.width, []));
  const ways = centres.map((centre) => [centre]);
  boxes.forEach((box, at) => {
    for (const way of box.inputs.map((input) => ways[input])) {
      const crossed = centres[at].layer - way[0].layer - 1;
      while (way.length <= crossed) way.push(add(way[0].layer + way.length, 0, [way.at(-1)]));
      centres[at].above.push(way[crossed]);
    }
  });
  layers.forEach(spread);
  return { centres, items: layers.flat() };
}

// Orders a layer's items as those that they read are ordered, and keeps them from overlapping.
function spread(layer) {
  const weight = (item) => (item.width > 0 ? 50 : 1);
  for (const item of layer) {
    const total = item.above.reduce((sum, it) => sum + weight(it), 0);
    item.x = item.above.reduce((sum, it) => sum + it.x * weight(it), 0) / (total || 1);
  }
  layer.sort((a, b) => a.x - b.x);
  // Edges go straight down, but boxes seek the middle, or a long model would drift sideways.
  layer.filter((item) => item.width > 0).forEach((item) => (item.x = 0));
  // Neighbours that would overlap move as one group, to the weighted mean of their wishes.
  const groups = [];
  let offset = 0;
  for (const item of layer) {
    item.offset = offset + item.width / 2;
    offset += item.width + GAP;
    let group = { items: [item], weight: weight(item), start: item.x - item.offset };
    while (groups.length > 0 && groups.at(-1).start > group.start) {
      const left = groups.pop();
      const weight = left.weight + group.weight;
      const start = (left.start * left.weight + group.start * group.weight) / weight;
      group = { items: left.items.concat(group.items), weight, start };
    }
    groups.push(group);
  }
  groups.forEach(({ items, start }) => items.forEach((item) => (item.x = start + item.offset)));
}

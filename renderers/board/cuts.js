// A layout as a tree of straight cuts. With the cuts kept and only moved, every pin keeps its
// neighbours while shares change, and its area stays exact.
// A leaf is {id, share}, with no id for free space. A cut is {axis, parts}; axis 0 is across.

const TOUCHING = 1e-5;
const TOO_THIN = 6; // past this ratio of sides, being readable matters more than staying put

const leaves = (node) => (node.parts ? node.parts.flatMap(leaves) : [node]);
const total = (node) => (node.parts ? total(node.parts[0]) + total(node.parts[1]) : node.share);

/** The tree of a layout that the server made: the pins' rectangles, then the free ones. */
export function treeOf(rects, pins, budget) {
  const split = (tiles) => {
    for (const axis of [0, 1]) {
      tiles.sort((a, b) => a.rect[axis] - b.rect[axis]);
      let reach = 0;
      for (let n = 1; n < tiles.length; n++) {
        reach = Math.max(reach, tiles[n - 1].rect[axis] + tiles[n - 1].rect[axis + 2]);
        if (reach <= tiles[n].rect[axis] + TOUCHING) {
          return { axis, parts: [split(tiles.slice(0, n)), split(tiles.slice(n))] };
        }
      }
    }
    return tiles[0].leaf;
  };
  const leaf = (rect, pin) => ({ id: pin?.id, share: pin?.share ?? rect[2] * rect[3] * budget });
  return split(rects.map((rect, n) => ({ rect, leaf: leaf(rect, pins[n]) })));
}

/** Each leaf with its rectangle, in fractions of the board. */
export function tilesOf(node, rect = [0, 0, 1, 1]) {
  if (!node.parts) return [{ ...node, rect }];
  const { axis, parts } = node;
  const [first, second] = [[...rect], [...rect]];
  first[axis + 2] *= total(parts[0]) / total(node);
  second[axis] += first[axis + 2];
  second[axis + 2] -= first[axis + 2];
  return [...tilesOf(parts[0], first), ...tilesOf(parts[1], second)];
}

/** `old` with these pins in it; or `fresh`, if that would leave slivers. */
export function resized(old, fresh, pins, budget, shape) {
  const shares = new Map(pins.map((pin) => [pin.id, pin.share]));
  const before = new Map(tilesOf(old).map((tile) => [tile.id, tile.rect]));
  const arrivals = pins.filter((pin) => !before.has(pin.id));
  if (arrivals.length === pins.length || arrivals.length > 8) return fresh;

  // Whoever left leaves free space behind, and the free space takes up all the difference.
  let tree = mapped(old, (leaf) =>
    shares.has(leaf.id) ? { id: leaf.id, share: shares.get(leaf.id) } : { share: leaf.share },
  );
  const cost = (candidate) => {
    let sum = 0;
    for (const { id, rect } of tilesOf(candidate)) {
      const was = before.get(id);
      if (!id) sum += 0.3 + 0.5 * (1 - rect[0]) * (1 - rect[1]); // free space is best last
      else sum += Math.log(thinness(rect, shape)) ** 2;
      if (id && was) sum += 8 * Math.hypot(rect[0] - was[0], rect[1] - was[1]);
    }
    return sum;
  };
  const best = (candidates) =>
    candidates.map((c) => [cost(c), c]).reduce((a, b) => (b[0] < a[0] ? b : a))[1];
  for (const { id, share } of arrivals) {
    tree = best(insertions(tree, { id, share }).map((option) => balanced(option, budget)));
  }
  const spare = budget - total(tree);
  if (spare > TOUCHING && leaves(tree).every((leaf) => leaf.id)) {
    tree = best(insertions(tree, { share: spare }));
  }
  tree = balanced(tree, budget);
  const worst = (candidate) =>
    Math.max(...tilesOf(candidate).map(({ id, rect }) => (id ? thinness(rect, shape) : 1)));
  return worst(tree) > Math.max(TOO_THIN, worst(fresh)) ? fresh : tree;
}

function thinness(rect, shape) {
  const ratio = (rect[2] * shape) / rect[3];
  return Math.max(ratio, 1 / ratio);
}

/** Leaves of no share are dropped, and free neighbours join. */
function mapped(node, change) {
  if (!node.parts) {
    const leaf = change(node);
    return leaf.share > TOUCHING ? leaf : null;
  }
  const parts = node.parts.map((part) => mapped(part, change)).filter(Boolean);
  if (parts.length < 2) return parts[0] ?? null;
  const cut = { axis: node.axis, parts };
  return parts.some((part) => part.id || part.parts) ? cut : { share: total(cut) };
}

function balanced(tree, budget) {
  const free = leaves(tree).reduce((sum, leaf) => sum + (leaf.id ? 0 : leaf.share), 0);
  const scale = (budget - total(tree) + free) / free;
  return mapped(tree, (leaf) => (leaf.id ? leaf : { share: leaf.share * scale }));
}

/** Every tree in which `leaf` is cut from the side of some part of `node`. */
function insertions(node, leaf) {
  const parts = node.id || node.parts ? [node, leaf] : [leaf, node];
  const here = [0, 1].map((axis) => ({ axis, parts }));
  if (!node.parts) return here;
  const { axis, parts: [first, second] } = node;
  return [
    ...here,
    ...insertions(first, leaf).map((part) => ({ axis, parts: [part, second] })),
    ...insertions(second, leaf).map((part) => ({ axis, parts: [first, part] })),
  ];
}

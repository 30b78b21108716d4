/** @typedef {{ x: number, y: number, width: number, height: number }} Box */

/**
 * Divides a box among items by their weight, in strips that keep the pieces close to square.
 * @template {{ weight: number }} Item
 * @param {Item[]} items Heaviest first, each of some weight.
 * @param {Box} box
 * @returns {{ item: Item, box: Box }[]}
 */
export function divide(items, box) {
  const scale = (box.width * box.height) / items.reduce((sum, item) => sum + item.weight, 0);
  const areas = items.map((item) => item.weight * scale);
  const free = { ...box };
  const pieces = [];
  while (pieces.length < items.length) {
    const upright = free.width >= free.height;
    const side = upright ? free.height : free.width;
    const { count, thickness } = nextStrip(areas.slice(pieces.length), side);
    let offset = 0;
    for (const item of items.slice(pieces.length, pieces.length + count)) {
      const length = (item.weight * scale) / thickness;
      const piece = upright
        ? { x: free.x, y: free.y + offset, width: thickness, height: length }
        : { x: free.x + offset, y: free.y, width: length, height: thickness };
      pieces.push({ item, box: piece });
      offset += length;
    }
    free[upright ? 'x' : 'y'] += thickness;
    free[upright ? 'width' : 'height'] -= thickness;
  }
  return pieces;
}

/**
 * Takes areas into a strip for as long as that makes its least square piece squarer.
 * @param {number[]} areas
 * @param {number} side
 * @returns {{ count: number, thickness: number }}
 */
function nextStrip(areas, side) {
  const [largest = 0] = areas;
  let best = { count: 0, thickness: 0, ratio: Infinity };
  for (const area of areas) {
    const thickness = best.thickness + area / side;
    const ratio = Math.max(largest / thickness ** 2, thickness ** 2 / area);
    if (ratio > best.ratio) break;
    best = { count: best.count + 1, thickness, ratio };
  }
  return best;
}

// Where each page goes: a circle for each directory, packed with its pages and subdirectories.
// Nothing is simulated, so a site always looks the same, and no two circles overlap.

const PACKED_TIGHTLY = 200; // in one directory; that costs their square, so the rest go in rings
const DIRECTIONS = 40;
const STAGE_ASPECT = 1.4;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const DEEPEST_FOLDER = 24; // a trap can make paths of any depth

/** The root folder. Every folder and dot has `x`, `y` and `r`, and each node gets its `dot`. */
function layOut(site) {
  const root = newFolder("");
  for (const page of site.nodes) {
    const path = page.name.replace(/^(https?:)\/\//, "$1\0").split("?")[0].split("/");
    const parts = path.slice(0, -1).filter(Boolean).slice(0, DEEPEST_FOLDER);
    let folder = root;
    for (const part of parts) {
      if (!folder.folders.has(part)) folder.folders.set(part, newFolder(`${part.replace("\0", "//")}/`));
      folder = folder.folders.get(part);
    }
    folder.pages.push(page);
  }
  // A small site has room for each page's name and links.
  const gap = site.nodes.length <= 120 ? 1.5 : site.nodes.length <= 600 ? 0.7 : 0.35;
  const dotFor = (page, prefix) => {
    const size = Math.min(0.35 + 0.65 * Math.sqrt(page.rank * site.nodes.length), 16);
    const [path, ...query] = page.name.split("?");
    const label = prefix + [path.slice(path.lastIndexOf("/") + 1), ...query].join("?");
    return (page.dot = { page, size, r: size + gap, label: label || `${path.split("/").at(-2)}/` });
  };
  let top = root;
  while (!top.pages.length && top.folders.size === 1) [top] = top.folders.values();
  const packed = pack(top, dotFor, gap, true);
  position(packed, 0, 0);
  return packed;
}

const newFolder = (label) => ({ label, folders: new Map(), pages: [] });

/** A directory with one thing in it is not worth a circle, and gives way to that thing. */
function pack(folder, dotFor, gap, isRoot) {
  const inner = [...folder.folders.values()].map((each) => pack(each, dotFor, gap, false));
  const isAlone = inner.length + folder.pages.length === 1;
  if (isAlone && !isRoot) {
    if (!inner.length) return dotFor(folder.pages[0], folder.label);
    return Object.assign(inner[0], { label: folder.label + inner[0].label });
  }
  const children = [...inner, ...folder.pages.map((page) => dotFor(page, ""))].sort((a, b) => b.r - a.r);
  const tight = children.slice(0, PACKED_TIGHTLY);
  packTightly(tight, isRoot && children.length <= PACKED_TIGHTLY ? bestWidthCost(tight) : 1);
  const radius = packInRings(children.slice(PACKED_TIGHTLY), centre(tight));
  const states = {};
  let count = 0;
  for (const child of children) {
    count += child.count ?? 1;
    for (const [state, pages] of Object.entries(child.states ?? { [child.page.state]: 1 })) {
      states[state] = (states[state] ?? 0) + pages;
    }
  }
  const size = radius * 1.03;
  return { label: folder.label, children, states, count, size, r: size * 1.04 + gap * 0.5 };
}

/** Slide each circle in from every direction, and leave it where it got furthest.
 * With `widthCost` under 1 the whole grows wide, as screens are. */
function packTightly(circles, widthCost) {
  circles.forEach((circle, placed) => {
    let best = Infinity;
    for (let turn = 0; turn < DIRECTIONS; turn++) {
      const angle = (placed - 1) * GOLDEN_ANGLE + (2 * Math.PI * turn) / DIRECTIONS;
      const cos = Math.cos(angle);
      const sin = Math.sin(angle);
      let distance = 0;
      for (let at = 0; at < placed; at++) {
        const { x, y, r } = circles[at];
        const overlap = (r + circle.r) ** 2 - (x * sin - y * cos) ** 2;
        if (overlap > 0) distance = Math.max(distance, x * cos + y * sin + Math.sqrt(overlap));
      }
      const cost = distance * Math.hypot(cos * widthCost, sin);
      if (cost < best - 1e-9) [best, circle.x, circle.y] = [cost, distance * cos, distance * sin];
    }
  });
}

function bestWidthCost(circles) {
  const room = (widthCost) => {
    packTightly(circles, widthCost);
    const { width, height } = boundsOf(circles);
    return Math.max(width / STAGE_ASPECT, height);
  };
  const tried = [0.5, 0.6, 0.7, 0.8, 0.9, 1].map((widthCost) => [room(widthCost), widthCost]);
  return tried.sort(([a], [b]) => a - b)[0][1];
}

function boundsOf(circles) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, r } of circles.length ? circles : [{ x: 0, y: 0, r: 1 }]) {
    [left, right] = [Math.min(left, x - r), Math.max(right, x + r)];
    [top, bottom] = [Math.min(top, y - r), Math.max(bottom, y + r)];
  }
  return { x: (left + right) / 2, y: (top + bottom) / 2, width: right - left, height: bottom - top };
}

/** Move the circles so that a near-smallest circle round them is at the origin. Gives its radius. */
function centre(circles) {
  let [x, y, radius] = [0, 0, 0];
  const reach = (circle) => Math.hypot(circle.x - x, circle.y - y) + circle.r;
  for (let step = 2; step < 100 && circles.length > 1; step++) {
    const furthest = circles.reduce((a, b) => (reach(a) >= reach(b) ? a : b));
    const stretch = reach(furthest) / (reach(furthest) - furthest.r || 1);
    [x, y] = [x + ((furthest.x - x) * stretch) / step, y + ((furthest.y - y) * stretch) / step];
  }
  for (const circle of circles) {
    radius = Math.max(radius, reach(circle));
    circle.x -= x;
    circle.y -= y;
  }
  return radius;
}

/** Place circles, largest first, around a core of this radius. Gives the new radius. */
function packInRings(circles, radius) {
  for (let at = 0; at < circles.length; ) {
    const { r } = circles[at];
    const room = Math.max(1, Math.floor(Math.PI / Math.asin(r / (radius + r))));
    const ring = circles.slice(at, (at += room));
    ring.forEach((circle, place) => {
      const angle = radius + (2 * Math.PI * place) / ring.length;
      [circle.x, circle.y] = [(radius + r) * Math.cos(angle), (radius + r) * Math.sin(angle)];
    });
    radius += 2 * r;
  }
  return radius;
}

function position(circle, x, y) {
  [circle.x, circle.y] = [x, y];
  for (const child of circle.children ?? []) {
    child.folder = circle;
    position(child, x + child.x, y + child.y);
  }
}

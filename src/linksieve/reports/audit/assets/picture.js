// The map: drawing the layout on a canvas, and zooming, dragging and pointing at it.
// A directory stays folded until there is room on the screen for what it holds.

const OPENS_AT_RADIUS = 95; // pixels
const OPENS_AT_SCALE = 3; // pixels for the radius of an average page
const MOST_SCALE = 44;
const ALL_LINKS_UP_TO = 700;
const MOST_LABELS = 160;
const TONES = [...Object.keys(STATES), "folder", "text", "muted", "inset", "accent", "outgoing"];

class Picture {
  constructor(site, onChoose) {
    this.site = site;
    this.root = layOut(site);
    this.canvas = byId("picture");
    this.pen = this.canvas.getContext("2d");
    this.view = { x: 0, y: 0, scale: 1 };
    this.links = []; // [source, target, tone]
    this.lit = null; // the dots, and folders of dots, that stand out; null for all
    const linkCount = site.nodes.reduce((sum, page) => sum + page.linksOut, 0);
    this.everyLink = (linkCount > ALL_LINKS_UP_TO ? [] : site.nodes).flatMap((source) =>
      site.linksFrom(source).map((target) => [source, target, "folder"]),
    );
    this.readColours();
    this.listen(onChoose);
    this.resize();
    new ResizeObserver(() => this.resize()).observe(this.canvas);
  }

  readColours() {
    this.colours = {};
    for (const tone of TONES) {
      this.canvas.style.color = `var(--${tone})`;
      this.colours[tone] = getComputedStyle(this.canvas).color;
    }
    this.font = getComputedStyle(this.canvas).fontFamily;
    this.redraw();
  }

  resize() {
    const wasFitted = !this.width || this.view.scale <= this.whole.scale;
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    this.whole = this.viewOf(this.root.children);
    if (wasFitted) this.view = { ...this.whole };
    this.draw();
  }

  /** Make some pages stand out, with these links between them. With none, show the site plain. */
  highlight(pages, links = [], chosen = null) {
    [this.lit, this.links, this.chosen] = [pages && new Set(), links, chosen?.dot];
    for (const page of pages ?? []) {
      for (let at = page.dot; at && !this.lit.has(at); at = at.folder) this.lit.add(at);
    }
    this.redraw();
  }

  // Moving

  viewOf(circles) {
    const { x, y, width, height } = boundsOf(circles);
    return { x, y, scale: Math.min((this.width - 50) / width, (this.height - 30) / height, MOST_SCALE / 2) };
  }

  /** Bring a page into sight, unfolding its directories, unless it is in sight already. */
  reveal({ dot }) {
    if (!dot || (this.dots?.includes(dot) && dot.size * this.view.scale >= 2)) return;
    this.fly({ x: dot.x, y: dot.y, scale: Math.max(this.view.scale, OPENS_AT_SCALE * 2) });
  }

  fly(to) {
    const [from, began] = [this.view, performance.now()];
    const duration = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 350;
    const step = () => {
      const done = 1 - (1 - Math.min((performance.now() - began) / duration, 1)) ** 3;
      const mix = (a, b) => a + (b - a) * done;
      this.view = { x: mix(from.x, to.x), y: mix(from.y, to.y), scale: 1 / mix(1 / from.scale, 1 / to.scale) };
      this.draw();
      if (done < 1) this.flight = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.flight);
    this.flight = requestAnimationFrame(step);
  }

  /** The view that is `factor` times closer, with the point under the given pixel kept still. */
  zoomed(factor, across = this.width / 2, down = this.height / 2) {
    const { x, y, scale: old } = this.view;
    const scale = Math.min(Math.max(old * factor, this.whole.scale * 0.7), MOST_SCALE);
    const shift = 1 / old - 1 / scale;
    return { x: x + (across - this.width / 2) * shift, y: y + (down - this.height / 2) * shift, scale };
  }

  jump(view) {
    cancelAnimationFrame(this.flight);
    this.view = view;
    byId("tooltip").hidden = true;
    this.redraw();
  }

  listen(onChoose) {
    const { canvas } = this;
    let press = null;
    canvas.addEventListener("pointerdown", (event) => {
      press = event.isPrimary ? { ...this.view, across: event.offsetX, down: event.offsetY, moved: false } : null;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", ({ offsetX, offsetY, pointerType }) => {
      if (pointerType === "touch") return; // one finger scrolls the report
      if (!press) return this.point(this.circleAt(offsetX, offsetY), offsetX, offsetY);
      const [across, down] = [offsetX - press.across, offsetY - press.down];
      press.moved ||= Math.hypot(across, down) > 4;
      const { x, y, scale } = press;
      if (press.moved) this.jump({ x: x - across / scale, y: y - down / scale, scale });
    });
    canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
      if (press && !press.moved) {
        const circle = this.circleAt(offsetX, offsetY);
        if (circle?.children) this.fly(this.viewOf([circle]));
        else onChoose(circle?.page);
      }
      press = null;
    });
    canvas.addEventListener("pointercancel", () => (press = null));
    canvas.addEventListener("pointerleave", () => this.point(null));
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad comes with ctrlKey too
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.jump(this.zoomed(Math.exp(-pixels / 400), event.offsetX, event.offsetY));
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
    this.listenToPinches();
    byId("zoom-in").addEventListener("click", () => this.fly(this.zoomed(2)));
    byId("zoom-out").addEventListener("click", () => this.fly(this.zoomed(0.5)));
    byId("zoom-fit").addEventListener("click", () => this.fly(this.whole));
  }

  listenToPinches() {
    let last = null;
    const onTouch = (event) => {
      if (event.touches.length !== 2) return (last = null);
      if (event.cancelable) event.preventDefault();
      const [a, b] = event.touches;
      const { left, top } = this.canvas.getBoundingClientRect();
      const [across, down] = [(a.clientX + b.clientX) / 2 - left, (a.clientY + b.clientY) / 2 - top];
      const spread = Math.max(Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY), 1);
      if (last) {
        const { x, y, scale } = this.zoomed(spread / last.spread, last.across, last.down);
        this.jump({ x: x - (across - last.across) / scale, y: y - (down - last.down) / scale, scale });
      }
      last = { across, down, spread };
    };
    for (const type of ["touchstart", "touchmove", "touchend"]) {
      this.canvas.addEventListener(type, onTouch, { passive: false });
    }
  }

  // Pointing

  /** A circle's centre and radius in pixels. */
  onScreen({ x, y, size }) {
    const { scale, x: left, y: top } = this.view;
    return [(x - left) * scale + this.width / 2, (y - top) * scale + this.height / 2, size * scale];
  }

  circleAt(across, down) {
    let [nearest, least] = [null, 4];
    for (const circle of [...this.dots, ...this.folded]) {
      const [x, y, r] = this.onScreen(circle);
      const distance = Math.hypot(x - across, y - down) - r;
      if (distance < least) [nearest, least] = [circle, distance];
    }
    return nearest;
  }

  point(circle, across, down) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !circle;
    this.canvas.style.cursor = circle ? "pointer" : "";
    if (!circle) return;
    const { page, label, count, states } = circle;
    const failed = states?.failed ? `, ${number(states.failed)} failed` : "";
    const [first, second] = page
      ? [page.title || page.detail || STATES[page.state], page.name]
      : [label, `${counted(count, "URL")}${failed}. Click to open.`];
    tooltip.replaceChildren(element("p", "", element("b", "", first)), element("p", "muted", second));
    tooltip.style.left = `${Math.max(Math.min(across + 12, this.width - tooltip.offsetWidth - 6), 0)}px`;
    tooltip.style.top = `${down > this.height - 80 ? down - 60 : down + 16}px`;
  }

  // Drawing

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { pen } = this;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    [this.open, this.folded, this.dots] = [[], [], []];
    this.collect(this.root);
    for (const folder of this.open) this.disc(...this.onScreen(folder), "folder", 0.065, 0.3);
    for (const folder of this.folded) this.drawFolded(folder);
    this.drawLinks(this.lit ? this.links : this.everyLink);
    for (const dot of this.dots) {
      const [x, y, r] = this.onScreen(dot);
      const least = dot.page.state === "failed" || this.lit?.has(dot) ? 1.8 : 0.6;
      this.disc(x, y, Math.max(r, least), dot.page.state, this.strength(dot));
    }
    if (this.chosen) {
      const [x, y, r] = this.onScreen(this.chosen);
      pen.lineWidth = 2;
      this.disc(x, y, r + 4, "text", 0, 1);
    }
    this.drawLabels();
  }

  isOpen(folder) {
    const { scale } = this.view;
    return folder === this.root || scale >= OPENS_AT_SCALE || folder.size * scale >= OPENS_AT_RADIUS;
  }

  collect(folder) {
    for (const child of folder.children) {
      const [x, y, r] = this.onScreen(child);
      if (x + r < 0 || y + r < 0 || x - r > this.width || y - r > this.height) continue;
      const shelf = child.page ? this.dots : this.isOpen(child) ? this.open : this.folded;
      shelf.push(child);
      if (shelf === this.open) this.collect(child);
    }
  }

  strength(circle) {
    return !this.lit || this.lit.has(circle) ? 1 : 0.2;
  }

  disc(x, y, r, tone, fill, outline = 0) {
    const { pen } = this;
    pen.fillStyle = pen.strokeStyle = this.colours[tone];
    pen.beginPath();
    pen.arc(x, y, r, 0, 2 * Math.PI);
    pen.globalAlpha = fill;
    pen.fill();
    pen.globalAlpha = outline;
    if (outline) pen.stroke();
    if (outline) pen.lineWidth = 1;
  }

  /** The rim shows the share of each state. One failure among thousands still gets a sliver. */
  drawFolded(folder) {
    const { pen } = this;
    const [x, y, r] = this.onScreen(folder);
    this.disc(x, y, r, "fetched", 0.2 * this.strength(folder));
    const rim = Math.min(3.5, r / 4);
    const shares = Object.entries(folder.states).map(([state, n]) => [state, Math.max(n / folder.count, 0.06)]);
    const whole = shares.reduce((sum, [, share]) => sum + share, 0);
    let angle = -Math.PI / 2;
    [pen.lineWidth, pen.globalAlpha] = [rim, this.strength(folder)];
    for (const [state, share] of shares) {
      pen.strokeStyle = this.colours[state];
      pen.beginPath();
      pen.arc(x, y, r - rim / 2, angle, (angle += (2 * Math.PI * share) / whole));
      pen.stroke();
    }
    pen.lineWidth = 1;
  }

  /** A link to a page in a folded directory is drawn once, to the directory. */
  drawLinks(links) {
    const { pen } = this;
    const shownAs = (dot) => {
      let shown = dot;
      for (let at = dot.folder; !this.isOpen(at); at = at.folder) shown = at;
      return shown;
    };
    const drawable = links.filter(([source, target]) => source.dot && target.dot);
    for (const [tone, alike] of Map.groupBy(drawable, (link) => link[2])) {
      const curves = new Map();
      for (const [source, target] of alike) {
        const ends = [shownAs(source.dot), shownAs(target.dot)];
        curves.set(`${ends[0].x} ${ends[0].y} ${ends[1].x} ${ends[1].y}`, ends);
      }
      pen.strokeStyle = this.colours[tone];
      pen.globalAlpha = Math.min(Math.max(2.2 / Math.sqrt(curves.size), 0.06), 0.7);
      // Past a few hundred, more lines only hide the pages, which are lit in any case.
      const stride = Math.ceil(curves.size / ALL_LINKS_UP_TO);
      for (const ends of [...curves.values()].filter((_, at) => at % stride === 0)) {
        const [[x1, y1], [x2, y2]] = ends.map((end) => this.onScreen(end));
        pen.beginPath();
        pen.moveTo(x1, y1);
        pen.quadraticCurveTo((x1 + x2) / 2 + (y2 - y1) * 0.14, (y1 + y2) / 2 - (x2 - x1) * 0.14, x2, y2);
        pen.stroke();
      }
    }
  }

  /** The most important first, and none on top of another. */
  drawLabels() {
    const { pen, view } = this;
    const taken = [];
    const write = (circle, text, offset, weight, tone) => {
      const [x, centre] = this.onScreen(circle);
      const y = centre + offset;
      const shown = text.length > 28 ? `${text.slice(0, 27)}…` : text;
      pen.font = `${weight} ${weight > 400 ? 12 : 11}px ${this.font}`;
      const half = pen.measureText(shown).width / 2 + 3;
      if (taken.some((other) => Math.abs(other.y - y) < 13 && Math.abs(other.x - x) < other.half + half)) return false;
      taken.push({ x, y, half });
      [pen.fillStyle, pen.globalAlpha] = [this.colours[tone], Math.max(this.strength(circle), 0.45)];
      pen.strokeText(shown, x, y);
      pen.fillText(shown, x, y);
      return true;
    };
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
    pen.strokeStyle = this.colours.inset;
    const pixels = (circle) => circle.size * view.scale;
    const largest = (circles) => circles.sort((a, b) => b.size - a.size).slice(0, MOST_LABELS);
    if (this.chosen) write(this.chosen, this.chosen.label, pixels(this.chosen) + 14, 600, "text");
    for (const folder of largest(this.open.filter((each) => pixels(each) > 24))) {
      write(folder, folder.label, -pixels(folder), 600, "text");
    }
    for (const folder of largest(this.folded.filter((each) => pixels(each) > 15))) {
      const hasCount = pixels(folder) > 28;
      if (write(folder, folder.label, hasCount ? -7 : 0, 600, "text") && hasCount) {
        write(folder, number(folder.count), 8, 400, "muted");
      }
    }
    const named = this.dots.filter((dot) => dot !== this.chosen && this.strength(dot) === 1);
    const isSparse = this.lit && named.length <= 40;
    for (const dot of largest(named.filter((each) => isSparse || each.r * view.scale >= 17))) {
      const label = dot.label.replace(/(.)\.html?$/, "$1");
      [1, -1].some((side) => write(dot, label, side * (pixels(dot) + 8), 400, "muted"));
    }
    pen.lineWidth = 1;
  }
}

// The floor on the screen: pan, zoom, axes and scale. #world is in metres, all else in pixels.
function svgPart(parent, name, attributes = {}, text = "") {
  const part = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) part.setAttribute(key, value);
  part.textContent = text;
  return parent.appendChild(part);
}

const plan = (() => {
  const svg = byId("plan");
  const [left, right, bottom, top] = data.extent;
  const [SIDE, BELOW] = [40, 22]; // pixels for the axes
  const TICK = 80; // the least pixels between two ticks
  const STILL = 5; // pixels that a click or a tap may move
  const CLOSEST = 2000; // pixels a metre
  const FILLED = 0.6; // of the view, by a zone that is zoomed to
  const pointers = new Map();
  let [scale, x0, y0, width, height, moved, wholeScale] = [1, 0, 0, 0, 0, 0, 1];
  const listeners = [];
  let held = null; // the pointer that drags something else than the plan

  const pixel = ([x, y]) => [x0 + x * scale, y0 - y * scale];
  const metres = ([x, y]) => [(x - x0) / scale, (y0 - y) / scale];
  function within(event) {
    const box = svg.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  function drawAxes() {
    const axes = byId("axes");
    const power = 10 ** Math.floor(Math.log10(TICK / scale));
    const step = power * [1, 2, 5, 10].find((n) => n * power * scale >= TICK * 0.7);
    const shown = (value) => Number(value.toPrecision(10));
    const [[xLow, yLow], [xHigh, yHigh]] = [metres([SIDE, height - BELOW]), metres([width - 50, 28])];
    const [length, foot] = [step * scale, height - BELOW];
    axes.replaceChildren();
    svgPart(axes, "rect", { width: SIDE, height });
    svgPart(axes, "rect", { y: foot, width, height: BELOW });
    svgPart(axes, "rect", { x: SIDE + 4, y: foot - 30, width: length + 12, height: 26 });
    let ticks = `M${SIDE + 10} ${foot - 13}v5h${length}v-5`;
    for (let n = Math.ceil(xLow / step); n * step <= xHigh; n++) {
      const [x] = pixel([n * step, 0]);
      ticks += `M${x} ${foot}v5`;
      svgPart(axes, "text", { x, y: foot + 13 }, shown(n * step));
    }
    for (let n = Math.ceil(yLow / step); n * step <= yHigh; n++) {
      const [, y] = pixel([0, n * step]);
      ticks += `M${SIDE} ${y}h-5`;
      svgPart(axes, "text", { x: SIDE / 2 - 3, y }, shown(n * step));
    }
    svgPart(axes, "path", { d: ticks });
    svgPart(axes, "text", { id: "scale", x: SIDE + 10 + length / 2, y: foot - 20 }, `${shown(step)} m`);
    svgPart(axes, "text", { x: width - 20, y: foot + 12 }, "x (m)");
    svgPart(axes, "text", { x: SIDE / 2, y: 10 }, "y (m)");
  }

  function draw() {
    byId("world").setAttribute("transform", `matrix(${scale} 0 0 ${-scale} ${x0} ${y0})`);
    drawAxes();
    for (const listener of listeners) listener();
  }

  function centre(point) {
    x0 = (width + SIDE) / 2 - point[0] * scale;
    y0 = (height - BELOW) / 2 + point[1] * scale;
    draw();
  }

  function fit() {
    ({ width, height } = svg.getBoundingClientRect());
    scale = wholeScale = Math.min((width - SIDE) / (right - left), (height - BELOW) / (top - bottom));
    centre([(left + right) / 2, (bottom + top) / 2]);
  }

  function zoom(factor, [x, y] = [(width + SIDE) / 2, (height - BELOW) / 2]) {
    const change = Math.min(Math.max(scale * factor, wholeScale / 2), CLOSEST) / scale;
    [scale, x0, y0] = [scale * change, x + (x0 - x) * change, y + (y0 - y) * change];
    draw();
  }

  // One pointer pans, and two also pinch.
  svg.addEventListener("pointerdown", (event) => {
    if (!pointers.size) moved = 0;
    else held = null;
    pointers.set(event.pointerId, within(event));
  });
  window.addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    if (!from) return;
    const to = within(event);
    const other = [...pointers.values()].find((point) => point !== from);
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    pointers.set(event.pointerId, to);
    moved += apart(from, to);
    if (moved <= STILL || event.pointerId === held) return;
    x0 += (to[0] - from[0]) / pointers.size;
    y0 += (to[1] - from[1]) / pointers.size;
    if (other) zoom(apart(to, other) / (apart(from, other) || 1), [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
    else draw();
  });
  for (const type of ["pointerup", "pointercancel"]) {
    window.addEventListener(type, (event) => {
      pointers.delete(event.pointerId);
      held = null;
    });
  }
  svg.addEventListener("click", (event) => moved > STILL && event.stopImmediatePropagation());
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), within(event));
  }, { passive: false });
  svg.addEventListener("keydown", (event) => {
    const [down, across] = ARROWS[event.key] ?? [0, 0];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || !(factor || down || across)) return;
    event.preventDefault();
    [x0, y0] = [x0 - across * TICK, y0 - down * TICK];
    zoom(factor ?? 1);
  });
  byId("closer").addEventListener("click", () => zoom(1.5));
  byId("further").addEventListener("click", () => zoom(1 / 1.5));
  byId("whole").addEventListener("click", fit);
  // A phone's keyboard changes only the height, and must not undo a zoom.
  new ResizeObserver(() => {
    const box = svg.getBoundingClientRect();
    height = box.height;
    if (box.width === width && scale !== wholeScale) draw();
    else fit();
  }).observe(svg);

  return {
    pixel,
    pointed: (event) => metres(within(event)),
    reveal(point) {
      const [x, y] = pixel(point);
      if (x < SIDE || x > width || y < 0 || y > height - BELOW) centre(point);
    },
    zoomTo(points) {
      const [xs, ys] = [0, 1].map((k) => points.map((point) => point[k]));
      const [across, up] = [xs, ys].map((values) => Math.max(...values) - Math.min(...values));
      scale = Math.min(FILLED * (width - SIDE) / across, FILLED * (height - BELOW) / up, CLOSEST);
      centre([Math.min(...xs) + across / 2, Math.min(...ys) + up / 2]);
    },
    // A second finger takes the pointer back, for a pinch.
    hold(pointer) {
      held = pointers.size ? null : pointer;
    },
    holds: (pointer) => held === pointer,
    whenDrawn(listener) {
      listeners.push(listener);
      fit();
    },
  };
})();

// The two modes in which a pointer changes an outline. Outside them it only moves the plan.
const outlines = (() => {
  const ROOM_FOR_A_CORNER = 60; // pixels of an edge from which it offers a new corner
  const OVERLAPPING = 12; // pixels between two handles that look like one, and move as one
  const SLIP = 8; // pixels that a finger may move without dragging a handle
  const NUDGE = 0.05; // metres that an arrow key moves a corner
  const SIZE = matchMedia("(pointer: coarse)").matches ? 11 : 7; // of a handle, in pixels
  const svg = byId("plan");
  // `draft` is an outline that is not yet in force, and `saves` counts those on their way.
  let [mode, draft, saves, editedId] = [null, null, 0, null];

  const millimetres = (point) => point.map((value) => Number(value.toFixed(3)));
  const corners = () => draft ?? chosen().fields.polygon;
  const handle = (attributes) => svgPart(byId("handles"), "circle", { r: SIZE, ...attributes });

  function draw() {
    const focused = document.activeElement.dataset?.corner;
    byId("handles").replaceChildren();
    byId("draft").setAttribute("d", draft?.length ? pathOf([draft]) : "");
    const points = mode ? corners().map(plan.pixel) : [];
    points.forEach(([cx, cy], i) => {
      if (mode === "drawing") return handle({ cx, cy, r: 4 });
      const [x, y] = points[(i + 1) % points.length];
      if (Math.hypot(x - cx, y - cy) >= ROOM_FOR_A_CORNER) handle({ class: "between", "data-after": i, cx: (x + cx) / 2, cy: (y + cy) / 2, r: SIZE - 2 });
      const name = `Corner ${i + 1}. Arrow keys move it, and Delete removes it.`;
      const own = handle({ "data-corner": i, cx, cy, tabindex: 0, role: "button", "aria-label": name });
      if (String(i) === focused) own.focus({ preventScroll: true });
    });
    const [cx, cy] = [0, 1].map((k) => points.reduce((sum, point) => sum + point[k] / points.length, 0));
    if (mode === "editing") handle({ class: "whole", "data-whole": "", cx, cy, "aria-label": "Drag it to move the zone." });
  }

  function enter(next) {
    [mode, draft, editedId] = [next, next === "drawing" ? [] : null, chosenId];
    for (const name of ["drawing", "editing"]) svg.classList.toggle(name, mode === name);
    refresh();
  }

  function save(polygon, was) {
    draft = polygon;
    saves++;
    saving.change({ id: chosenId, to: { polygon }, was: { polygon: was } }, () => {
      if (!--saves && draft === polygon) draft = null;
      draw();
    });
    draw();
  }

  // Handles are drawn anew at each move, so the plan holds the pointer.
  byId("handles").addEventListener("pointerdown", (event) => {
    plan.hold(mode === "editing" ? event.pointerId : null);
    if (!plan.holds(event.pointerId)) return;
    const { corner, after, whole } = event.target.dataset;
    const [was, earlier, from, drag] = [corners(), draft, plan.pointed(event), new AbortController()];
    const [index, before] = [Number(corner ?? Number(after) + 1), [...was]];
    if (after !== undefined) before.splice(index, 0, [0, 1].map((k) => (was[index - 1][k] + was[index % was.length][k]) / 2));
    const apart = (a, b) => Math.hypot(...[0, 1].map((k) => plan.pixel(a)[k] - plan.pixel(b)[k]));
    const moves = before.map((point) => whole !== undefined || apart(point, before[index]) <= OVERLAPPING);
    let isDragged = false;
    const on = (type, listener) => svg.addEventListener(type, (own) => listener(own, own.pointerId === event.pointerId), { signal: drag.signal });
    const end = (isKept) => {
      drag.abort();
      if (isKept && isDragged) return save(draft, was);
      draft = saves ? earlier : null;
      draw();
    };
    svg.setPointerCapture(event.pointerId);
    on("pointermove", (move, isOwn) => {
      const to = plan.pointed(move);
      if (!isOwn || !(isDragged ||= apart(from, to) > SLIP)) return;
      draft = before.map((point, i) => (moves[i] ? millimetres(point.map((value, k) => value + to[k] - from[k])) : point));
      draw();
    });
    on("pointerdown", (_, isOwn) => isOwn || end(false));
    on("pointercancel", () => end(false));
    on("pointerup", (_, isOwn) => isOwn && end(true));
  });

  byId("handles").addEventListener("keydown", (event) => {
    const [index, arrow] = [Number(event.target.dataset.corner), ARROWS[event.key]];
    if (!arrow && !(event.key === "Delete" && corners().length > 3)) return;
    event.preventDefault();
    event.stopPropagation();
    const [was, [x, y]] = [corners(), corners()[index]];
    save(was.toSpliced(index, 1, ...(arrow ? [millimetres([x + arrow[1] * NUDGE, y - arrow[0] * NUDGE])] : [])), was);
  });

  svg.addEventListener("click", (event) => {
    if (mode !== "drawing") return;
    const point = millimetres(plan.pointed(event));
    if (String(point) !== String(draft.at(-1))) draft.push(point);
    refresh();
  });

  watchers.push(() => {
    if (mode === "editing" && (chosenId !== editedId || !chosen()?.fields.keep && chosen()?.state !== "opening")) enter(null);
    else draw();
  });
  plan.whenDrawn(draw);
  return { enter, mode: () => mode, drawn: () => (mode === "drawing" ? draft : []) };
})();

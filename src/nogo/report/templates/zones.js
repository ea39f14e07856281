// Choosing a finding, seeing its detours, and deciding on it.
const ROOM_FOR_A_CORNER = 40; // pixels of an edge from which it offers a new corner
const OVERLAPPING = 12; // pixels between two handles
const NUDGE = 0.05; // metres that an arrow key moves a corner
let chosen = null;

const entryOf = (finding) => review.entries[finding.entry];
const isDoubtful = (finding) => ["candidate", "temporary"].includes(finding.kind);
const isReshaped = (finding) => finding.entry !== null && review.isReshaped(finding.entry);

function stateOf(finding) {
  if (entryOf(finding)?.keep ?? finding.kind === "zone") return "masked";
  return isDoubtful(finding) ? "open" : "refused";
}

for (const finding of data.findings) {
  const tag = { "data-zone": finding.key };
  finding.shape = svgPart(byId("shapes"), "path", tag);
  finding.label = svgPart(byId("labels"), "text", tag, finding.key);
  finding.button = byId("findings").appendChild(document.createElement("button"));
  finding.button.textContent = finding.name;
  finding.button.addEventListener("click", () => choose(finding));
}

function drawHandles() {
  const focused = document.activeElement.dataset?.corner;
  byId("handles").replaceChildren();
  if (!chosen || !entryOf(chosen)?.keep) return;
  const corners = entryOf(chosen).polygon.map(plan.pixel);
  corners.forEach(([x, y], i) => {
    const [nextX, nextY] = corners[(i + 1) % corners.length];
    if (Math.hypot(nextX - x, nextY - y) < ROOM_FOR_A_CORNER) return;
    svgPart(byId("handles"), "circle", { class: "between", "data-after": i, cx: (x + nextX) / 2, cy: (y + nextY) / 2, r: 5 });
  });
  corners.forEach(([cx, cy], i) => {
    const name = `Corner ${i + 1}. Arrow keys move it, and Delete removes it.`;
    const handle = svgPart(byId("handles"), "circle", { "data-corner": i, cx, cy, r: 7, tabindex: 0, role: "button", "aria-label": name });
    if (String(i) === focused) handle.focus({ preventScroll: true });
  });
}

function drawMarks() {
  for (const { label, centre } of data.findings) {
    const [x, y] = plan.pixel(centre);
    label.setAttribute("transform", `translate(${x} ${y})`);
  }
  byId("suggested").replaceChildren();
  for (const ends of data.suggested) svgPart(byId("suggested"), "polyline", { class: "suggested", points: ends.map(plan.pixel) });
  drawHandles();
}

function drawDecision() {
  const entry = entryOf(chosen);
  byId("decision").hidden = !entry;
  if (!entry) return;
  const words = isDoubtful(chosen) ? ["Accept", "Leave open"] : ["Keep", "Reject"];
  ["keep", "reject"].forEach((id, i) => {
    byId(id).checked = entry.keep === (id === "keep");
    byId(id).nextElementSibling.textContent = words[i];
  });
  if (byId("note").value !== entry.note) byId("note").value = entry.note;
  const notMasked = byId("merged") ? "It will not be masked, but where the merged mask (green) blocks it." : "It will not be masked.";
  byId("restore").hidden = !review.earlier(chosen.entry);
  byId("advice").textContent = entry.keep ? "It will be masked. Drag its corners to reshape it." : notMasked;
}

function refresh() {
  for (const finding of data.findings) {
    const rings = isReshaped(finding) ? [review.polygonOf(finding.entry)] : finding.rings;
    finding.shape.setAttribute("d", rings.map((ring) => `M${ring.join("L")}z`).join(""));
    finding.shape.setAttribute("class", `shape ${stateOf(finding)}${finding === chosen ? " chosen" : ""}`);
    for (const part of [finding.label, finding.button]) part.setAttribute("class", stateOf(finding));
    finding.button.setAttribute("aria-pressed", finding === chosen);
  }
  if (chosen) drawDecision();
  drawHandles();
  const changes = review.changes();
  byId("changes").textContent = changes ? `${changes} changed, not yet applied` : "Nothing changed";
}

function change(edit) {
  edit(entryOf(chosen));
  review.remember();
  refresh();
}

// Pointing at a trip singles it out, and a click keeps it so.
function listDetours({ detours, unlisted }) {
  const body = byId("trips").tBodies[0];
  const isTimed = detours.some((detour) => detour.time !== null);
  let held = null;
  const single = (pair) => {
    document.querySelectorAll("#detours .chosen, #trips .chosen").forEach((part) => part.classList.remove("chosen"));
    pair?.forEach((part) => part.classList.add("chosen"));
    byId("detours").classList.toggle("singled", pair !== null);
  };
  single(null);
  body.replaceChildren();
  for (const { trip, time, lost, driven, direct } of detours) {
    const [row, lines] = [body.insertRow(), svgPart(byId("detours"), "g")];
    const pair = [row, lines];
    svgPart(lines, "polyline", { class: "direct", points: direct });
    svgPart(lines, "polyline", { class: "driven", points: driven });
    for (const text of [trip, ...(isTimed ? [time] : []), lost.toFixed(2)]) row.insertCell().textContent = text;
    row.tabIndex = 0;
    row.addEventListener("click", () => single((held = held === pair ? null : pair)));
    for (const type of ["pointerenter", "focus"]) row.addEventListener(type, () => single(pair));
    for (const type of ["pointerleave", "blur"]) row.addEventListener(type, () => single(held));
  }
  byId("when").hidden = !isTimed;
  byId("trips").hidden = !detours.length;
  const more = unlisted ? ` These ${detours.length} lost most; ${unlisted.toLocaleString("en")} more are not drawn.` : "";
  byId("caption").textContent = detours.length ? `Blue: each detour as driven. Red dashes: the direct way that it gave up.${more}` : "No detour is stored for it.";
}

function choose(finding) {
  chosen = finding;
  byId("detours").replaceChildren();
  byId("plan").classList.toggle("focused", Boolean(finding?.detours.length));
  byId("hint").hidden = finding !== null;
  byId("card").hidden = finding === null;
  refresh();
  if (!finding) return;
  byId("evidence").textContent = finding.text;
  listDetours(finding);
  byId("panel").scrollTop = 0;
  plan.reveal(finding.centre);
  for (const part of [finding.button, byId("stage")]) part.scrollIntoView({ block: "nearest", inline: "nearest" });
}

const millimetres = (point) => point.map((value) => Number(value.toFixed(3)));

function crossesItself(corners) {
  const side = ([ax, ay], [bx, by], [x, y]) => (bx - ax) * (y - ay) - (by - ay) * (x - ax);
  const parts = (edge, [from, to]) => side(...edge, from) * side(...edge, to) < 0;
  const edges = corners.map((corner, i) => [corner, corners[(i + 1) % corners.length]]);
  return edges.some((edge, i) => edges.slice(i + 2).some((other) => parts(edge, other) && parts(other, edge)));
}

// An outline that was typed crossed may be untangled.
function reshape(corners) {
  const isRefused = crossesItself(corners) && !crossesItself(entryOf(chosen).polygon);
  if (!isRefused) entryOf(chosen).polygon = corners;
  refresh();
  if (isRefused) byId("advice").textContent = "An outline cannot cross itself. Move the other corners first.";
}

// Handles are drawn anew at each move, so the plan holds the pointer. Corners whose handles
// overlap look like one, and move as one.
byId("handles").addEventListener("pointerdown", (event) => {
  event.stopPropagation();
  const { corner, after } = event.target.dataset;
  const [index, svg, drag] = [Number(corner ?? Number(after) + 1), byId("plan"), new AbortController()];
  const before = [...entryOf(chosen).polygon];
  if (corner === undefined) before.splice(index, 0, plan.pointed(event));
  const [held, [x0, y0]] = [plan.pixel(before[index]), before[index]];
  const isHeld = before.map(plan.pixel).map(([x, y]) => Math.hypot(x - held[0], y - held[1]) <= OVERLAPPING);
  svg.setPointerCapture(event.pointerId);
  svg.addEventListener("pointermove", (move) => {
    const [toX, toY] = plan.pointed(move);
    reshape(before.map(([x, y], i) => (isHeld[i] ? millimetres([x + toX - x0, y + toY - y0]) : [x, y])));
  }, { signal: drag.signal });
  svg.addEventListener("lostpointercapture", () => {
    drag.abort();
    review.remember();
  }, { signal: drag.signal });
});
byId("handles").addEventListener("keydown", (event) => {
  const [index, arrow] = [Number(event.target.dataset.corner), ARROWS[event.key]];
  if (!arrow && event.key !== "Delete") return;
  event.preventDefault();
  event.stopPropagation();
  const polygon = [...entryOf(chosen).polygon];
  const [x, y] = polygon[index];
  if (arrow) polygon[index] = millimetres([x + arrow[1] * NUDGE, y - arrow[0] * NUDGE]);
  else if (polygon.length > 3) polygon.splice(index, 1);
  reshape(polygon);
  review.remember();
});
byId("plan").addEventListener("click", ({ target }) => {
  const finding = data.findings.find(({ key }) => key === target.dataset.zone);
  if (finding || target.tagName === "image") choose(finding ?? null);
});
for (const id of ["keep", "reject"]) {
  byId(id).addEventListener("change", () => change((entry) => { entry.keep = id === "keep"; }));
}
byId("note").addEventListener("input", ({ target }) => change((entry) => { entry.note = target.value; }));
byId("restore").addEventListener("click", () => change((entry) => { entry.polygon = review.earlier(chosen.entry); }));
byId("save").addEventListener("click", () => {
  review.download();
  byId("applying").scrollIntoView();
});

const routes = [...byId("routes").children];
onSlider((count) => {
  routes.forEach((route, i) => { route.style.display = i < count ? "" : "none"; });
  return `${count} of ${routes.length}`;
});
plan.whenDrawn(drawMarks);
refresh();

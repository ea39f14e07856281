// The zones that are in force, and the evidence of the one that is chosen.
const ARROW = 45; // pixels of a lane's arrow
const watchers = []; // each is called whenever the zones or the choice change
let [state, chosenId] = [data.state, null];

const itemOf = (id) => state.items.find((item) => item.id === id) ?? null;
const chosen = () => itemOf(chosenId);
const pathOf = (rings) => rings.map((ring) => `M${ring.join("L")}z`).join("");
const lookOf = (item) => ({ "in force": item.kind, open: "open" })[item.state] ?? "refused";

function drawMarks() {
  for (const id of ["labels", "suggested"]) byId(id).replaceChildren();
  for (const item of state.items) {
    const [[x, y], { value }] = [plan.pixel(item.centre), item.fields];
    if (item.kind === "one-way") {
      const [across, up] = [Math.cos, Math.sin].map((part) => ARROW * part((value * Math.PI) / 180));
      svgPart(byId("labels"), "polyline", { class: "direction", points: [x, y, x + across, y - up] });
    }
    const text = item.kind === "speed" ? `${item.id}: ${value} m/s` : item.id;
    svgPart(byId("labels"), "text", { "data-zone": item.id, class: lookOf(item), x, y }, text);
  }
  for (const ends of data.suggested) svgPart(byId("suggested"), "polyline", { class: "suggested", points: ends.map(plan.pixel) });
}

function drawZones() {
  const focused = document.activeElement.closest("#findings button")?.textContent;
  for (const id of ["shapes", "findings"]) byId(id).replaceChildren();
  for (const item of state.items) {
    const [isChosen, button] = [item.id === chosenId, byId("findings").appendChild(document.createElement("button"))];
    svgPart(byId("shapes"), "path", { "data-zone": item.id, d: pathOf(item.rings), class: `shape ${lookOf(item)}${isChosen ? " chosen" : ""}` });
    Object.assign(button, { textContent: item.name, className: lookOf(item), ariaPressed: isChosen, onclick: () => choose(item.id) });
    if (item.name === focused) button.focus({ preventScroll: true });
  }
}

function refresh() {
  const item = chosen();
  drawZones();
  drawMarks();
  byId("hint").hidden = item !== null;
  byId("card").hidden = byId("focus").hidden = item === null;
  byId("evidence").textContent = item?.text;
  byId("warning").textContent = item?.warning;
  if (byId("remark")) byId("remark").textContent = item?.fields.note;
  for (const watcher of watchers) watcher();
}

function show(next) {
  state = next;
  document.querySelector("#answer p").textContent = state.answer;
  byId("remarks").replaceChildren(...state.remarks.map((textContent) => Object.assign(document.createElement("p"), { textContent })));
  byId("merged")?.setAttribute("href", state.merged ?? "");
  if (chosenId !== null && !chosen()) choose(null);
  else refresh();
}

// Pointing at a trip singles it out, and a click keeps it so.
function listDetours({ listed: detours, unlisted }, isSlow) {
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
  const key = isSlow ? "Blue: each leg that slowed down. Red dashes: its part in the zone." : "Blue: each detour as driven. Red dashes: the direct way that it gave up.";
  byId("caption").textContent = detours.length ? key + more : "";
  byId("lost").textContent = isSlow ? "seconds lost" : "metres lost";
}

function choose(id) {
  chosenId = id;
  const [item, detours] = [chosen(), data.detours[id] ?? { listed: [] }];
  byId("detours").replaceChildren();
  byId("plan").classList.toggle("focused", detours.listed.length > 0);
  refresh();
  if (!item) return;
  listDetours(detours, item.kind === "speed");
  byId("panel").scrollTop = 0;
  plan.reveal(item.centre);
  for (const part of [document.querySelector("#findings [aria-pressed=true]"), byId("stage")]) part.scrollIntoView({ block: "nearest", inline: "nearest" });
}

byId("plan").addEventListener("click", ({ target }) => {
  if (byId("plan").matches(".drawing, .editing")) return;
  if (target.dataset.zone || target.tagName === "image") choose(Number(target.dataset.zone) || null);
});
byId("focus").addEventListener("click", () => plan.zoomTo(chosen().rings.flat()));

const routes = [...byId("routes").children];
onSlider((count) => {
  routes.forEach((route, i) => { route.style.display = i < count ? "" : "none"; });
  return `${count} of ${routes.length}`;
});
plan.whenDrawn(drawMarks);

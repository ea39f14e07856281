// The controls with which a person decides on a zone, draws one, and undoes either.
const PAUSE = 600; // milliseconds without typing, after which a note is saved
const RETRY = 2000; // milliseconds after which one that was refused is sent again
const FIRST_LIMIT = 0.5; // m/s of a slow zone that was just drawn
const UNITS = { speed: "Limit, in m/s", "one-way": "Direction, in degrees from +x" };
// The note that is being typed: whose it is, what it began from, and the timer that will save it.
let typed = null;

function saveNote(own = typed) {
  if (!own?.timer) return;
  const { id, was, note } = own;
  clearTimeout(own.timer);
  Object.assign(own, { timer: null, was: note });
  saving.change({ id, to: { note }, was: { note: was } }, ({ error }) => {
    const theirs = itemOf(id)?.fields.note ?? was;
    // While the file cannot be read, the note stays in its box and is sent again.
    if (error && theirs === was && itemOf(id) && own.note === note) {
      own.was = was;
      own.timer = setTimeout(() => saveNote(own), RETRY);
    } else if (typed === own && own.note === note) typed = null;
    // Another tab wrote one meanwhile, and both are kept.
    if (error && theirs !== was) saving.change({ id, to: { note: `${theirs}\n${note}`.trim() }, was: { note: theirs } });
    refresh();
  });
}

watchers.push(() => {
  const [item, mode] = [chosen(), outlines.mode()];
  if (typed && typed.id !== chosenId) saveNote();
  byId("drawing").hidden = mode !== "drawing";
  byId("hint").hidden ||= mode === "drawing";
  byId("finish").disabled = outlines.drawn().length < 3;
  if (!item) return;
  if (mode === "drawing") return outlines.enter(null);
  const { fields, found } = item;
  const words = item.doubtful ? ["Accept", "Leave open"] : ["Keep", "Reject"];
  ["keep", "reject"].forEach((id, i) => {
    byId(id).checked = fields.keep === (id === "keep");
    byId(id).nextElementSibling.textContent = words[i];
  });
  byId("choice").hidden = !found;
  byId("delete").hidden = Boolean(found);
  byId("edit").hidden = !fields.keep && item.state !== "opening";
  byId("edit").textContent = mode === "editing" ? "Done editing" : "Edit outline";
  byId("restore").hidden = !found || Object.keys(found).every((name) => String(found[name]) === String(fields[name]));
  byId("setting").hidden = !UNITS[item.kind] || !fields.keep;
  byId("setting").firstChild.textContent = UNITS[item.kind];
  if (document.activeElement !== byId("value")) byId("value").value = fields.value ?? "";
  const note = typed?.id === item.id ? typed.note : fields.note;
  if (byId("note").value !== note) byId("note").value = note;
});

const set = (to) => saving.change({ id: chosenId, to });
const chooseAnswered = ({ id }) => itemOf(id) && id !== chosenId && choose(id);
const onClick = (id, listener) => byId(id).addEventListener("click", listener);

function finish() {
  const [polygon, kind] = [outlines.drawn(), byId("kind").value];
  const [[x, y], [nextX, nextY]] = polygon;
  const value = { speed: FIRST_LIMIT, "one-way": Math.round((Math.atan2(nextY - y, nextX - x) * 180) / Math.PI) }[kind];
  const keep = kind !== "opening";
  saving.change({ kind: keep ? kind : "keep-out", to: { polygon, keep, value } }, (answer) => answer.error || choose(answer.id));
}

function undo() {
  saveNote();
  if (outlines.drawn().pop()) refresh();
  else saving.undo(chooseAnswered);
}

for (const id of ["keep", "reject"]) byId(id).addEventListener("change", () => set({ keep: id === "keep" }));
byId("value").addEventListener("change", ({ target }) => target.value !== "" && set({ value: target.valueAsNumber }));
byId("note").addEventListener("input", ({ target }) => {
  if (typed?.id !== chosenId) typed = { id: chosenId, was: chosen().fields.note };
  clearTimeout(typed.timer);
  Object.assign(typed, { note: target.value.toWellFormed(), timer: setTimeout(saveNote, PAUSE) });
});
byId("note").addEventListener("blur", () => saveNote());
onClick("restore", () => set(chosen().found));
onClick("delete", () => saving.change({ id: chosenId, delete: true }));
onClick("edit", () => {
  outlines.enter(outlines.mode() ? null : "editing");
  if (outlines.mode()) plan.zoomTo(chosen().fields.polygon);
});
onClick("draw", () => {
  choose(null);
  outlines.enter("drawing");
});
onClick("cancel", () => outlines.enter(null));
onClick("finish", finish);
onClick("undo", undo);
document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, #value")) return;
  if (event.key === "Escape") outlines.enter(null);
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  undo();
});
document.addEventListener("visibilitychange", () => saveNote());
window.addEventListener("beforeunload", (event) => {
  document.activeElement.blur();
  saveNote();
  if (saving.isBusy() || outlines.drawn().length) event.preventDefault();
});

// What a map and a table of moves share. `view` is the one or the other.
const hint = byId("evidence").textContent;
const board = byId("board");
let chosen = null;

function kindsAt(moment) {
  const { runs } = data.frames[moment];
  const kinds = new Uint8Array(data.rows * data.columns);
  for (let i = 0, at = 0; i < runs.length; at += runs[i + 1], i += 2) kinds.fill(runs[i], at, at + runs[i + 1]);
  return kinds;
}

const finalKinds = kindsAt(data.frames.length - 1);

function explain(index) {
  const plain = () => `${view.name(index)}: ${data.kinds[finalKinds[index]].name}.`;
  byId("evidence").textContent = index === null ? hint : (data.notes[index] ?? plain());
  byId("panel").scrollTop = 0;
  return view.mark(index);
}

function choose(index) {
  chosen = index;
  const mark = explain(index);
  if (mark) for (const part of [mark, byId("panel"), mark]) part.scrollIntoView({ block: "nearest", inline: "nearest" });
}

board.addEventListener("click", (event) => choose(view.under(event) ?? chosen));
board.addEventListener("pointermove", (event) => {
  const index = view.under(event);
  if (chosen === null && index !== null && event.pointerType === "mouse") explain(index);
});
board.addEventListener("keydown", (event) => {
  if (event.key === "Escape") choose(null);
  if (!ARROWS[event.key]) return;
  event.preventDefault();
  choose(chosen === null ? view.first() : view.beside(chosen, ...ARROWS[event.key]));
});
onSlider((moment) => {
  view.paint(kindsAt(moment));
  return data.frames[moment].label;
});

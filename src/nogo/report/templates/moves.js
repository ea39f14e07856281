// A table of states by actions.
const view = (() => {
  const table = byId("board");
  const rows = [...table.tBodies[0].rows];
  const cells = [...table.querySelectorAll("td")];
  const indexOf = new Map(cells.map((cell, index) => [cell, index]));
  const split = (index) => [Math.floor(index / data.columns), index % data.columns];
  let painted = [];
  let marked = null;

  byId("filter").addEventListener("input", ({ target }) => {
    const squeezed = (text) => text.replace(/\s/g, "").toLowerCase();
    rows.forEach((row, i) => { row.hidden = !squeezed(data.states[i]).includes(squeezed(target.value)); });
    const found = rows.filter((row) => !row.hidden).length;
    const none = `No state matches “${target.value}”. Type a part of a name as it is shown, such as “${data.states[0]}”.`;
    byId("matches").textContent = !squeezed(target.value) ? "" : found ? `${found} of ${rows.length} rows match.` : none;
  });

  return {
    name: (index) => `State ${data.states[split(index)[0]]}, action ${data.actions[split(index)[1]]}`,
    under: (event) => indexOf.get(event.target) ?? null,
    first: () => Math.max(rows.findIndex((row) => !row.hidden), 0) * data.columns,
    beside(index, down, right) {
      let [row, column] = split(index);
      do row += down; while (down && rows[row]?.hidden);
      column += right;
      return rows[row] && column >= 0 && column < data.columns ? row * data.columns + column : index;
    },
    mark(index) {
      marked?.classList.remove("chosen");
      marked = cells[index];
      marked?.classList.add("chosen");
      return marked;
    },
    paint(kinds) {
      kinds.forEach((kind, i) => {
        if (kind === painted[i]) return;
        const { colour, letter, name } = data.kinds[kind];
        cells[i].style.background = colour;
        cells[i].textContent = letter;
        cells[i].title = name;
      });
      painted = kinds;
    },
  };
})();

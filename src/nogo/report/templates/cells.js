// A map, drawn on a canvas since it may have millions of cells.
const view = (() => {
  const canvas = byId("board");
  const cursor = byId("cursor");
  const pen = canvas.getContext("2d");
  const [LEFT, BELOW] = [48, 40]; // pixels for the axes
  const LETTERED = 9; // pixels from which a cell has its own border and letter
  const flip = (row) => (data.topFirst ? row : data.rows - 1 - row);
  const split = (index) => [Math.floor(index / data.columns), index % data.columns];
  const corner = (index) => [LEFT + split(index)[1] * size, flip(split(index)[0]) * size];
  const at = (line, column) =>
    line >= 0 && line < data.rows && column >= 0 && column < data.columns ? flip(line) * data.columns + column : null;
  let size = 1;
  let kinds = [];
  let marked = null;

  function drawAxes(width, height) {
    pen.font = "12px system-ui, sans-serif";
    pen.fillStyle = "#444b54";
    const every = (room) => [1, 2, 5, 10, 20, 50, 100, 200, 500].find((n) => n * size >= room) || 1000;
    for (let row = 0; row < data.rows; row += every(16)) {
      pen.fillText(row, LEFT - 15, Math.max(6, (flip(row) + 0.5) * size));
    }
    for (let col = 0; col < data.columns; col += every(30)) {
      pen.fillText(col, LEFT + (col + 0.5) * size, height + 11);
    }
    pen.fillText("column", LEFT + width / 2, height + 29);
    pen.rotate(-Math.PI / 2);
    pen.fillText("row", -height / 2, 8);
  }

  // Letters repeat what the colours say. Where cells are tiny, a thinned set of marks does.
  function drawLetters() {
    pen.fillStyle = "#000";
    pen.font = `600 ${Math.max(11, size * 0.45)}px system-ui, sans-serif`;
    const taken = new Set();
    kinds.forEach((kind, i) => {
      const { letter } = data.kinds[kind];
      if (!letter || (size < LETTERED && !"XxauSG".includes(letter))) return;
      const [x, y] = corner(i);
      const spot = `${letter} ${Math.floor(x / 14)} ${Math.floor(y / 14)}`;
      if (size >= LETTERED || !taken.has(spot)) pen.fillText(letter, x + size / 2, y + size / 2);
      taken.add(spot);
    });
  }

  function draw() {
    const room = (canvas.parentElement.clientWidth - LEFT - 2) / data.columns;
    // Where the evidence is below the map, both have to fit on the screen.
    const isStacked = getComputedStyle(document.querySelector(".board")).display !== "grid";
    size = Math.min(room, 60, (window.innerHeight * (isStacked ? 0.6 : 0.95) - BELOW) / data.rows);
    const [width, height] = [size * data.columns, size * data.rows];
    const scale = window.devicePixelRatio || 1;
    canvas.style.width = `${width + LEFT + 2}px`;
    canvas.width = (width + LEFT + 2) * scale;
    canvas.height = (height + BELOW) * scale;
    pen.scale(scale, scale);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", strokeStyle: "#c4c9d0" });
    kinds.forEach((kind, i) => {
      pen.fillStyle = data.kinds[kind].colour;
      pen.fillRect(...corner(i), size + 0.4, size + 0.4);
      if (size >= LETTERED) pen.strokeRect(...corner(i), size, size);
    });
    drawLetters();
    drawAxes(width, height);
    mark(marked);
  }

  function mark(index) {
    marked = index;
    cursor.hidden = index === null;
    if (index === null) return null;
    const [left, top] = corner(index);
    Object.assign(cursor.style, { left: `${left}px`, top: `${top}px`, width: `${size}px`, height: `${size}px` });
    return cursor;
  }

  window.addEventListener("resize", draw);
  return {
    name: (index) => `Cell ${split(index)}`,
    under: (event) => at(Math.floor(event.offsetY / size), Math.floor((event.offsetX - LEFT) / size)),
    first: () => at(0, 0),
    beside: (index, down, right) => at(flip(split(index)[0]) + down, split(index)[1] + right) ?? index,
    mark,
    paint(now) {
      kinds = now;
      draw();
    },
  };
})();

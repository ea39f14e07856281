const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data")?.textContent ?? "null");

// Calls show(value) now and whenever the slider moves. It answers with the slider's caption.
function onSlider(show) {
  const slider = byId("slider");
  function update() {
    const caption = show(slider ? Number(slider.value) : 0);
    if (!slider) return;
    byId("moment").textContent = caption;
    slider.setAttribute("aria-valuetext", caption);
  }
  slider?.addEventListener("input", update);
  // After Back, a browser may move the thumb once the page has loaded, and with no event.
  window.addEventListener("pageshow", () => setTimeout(update));
  update();
}

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

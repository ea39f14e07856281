onSlider((mark) => {
  for (const meter of document.querySelectorAll("meter")) {
    meter.value = JSON.parse(meter.dataset.means)[mark];
    meter.nextElementSibling.textContent = meter.value.toFixed(2);
  }
  return `after ${data[mark].toLocaleString("en")} steps`;
});

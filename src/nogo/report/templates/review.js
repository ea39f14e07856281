// The decisions, and the text of review.yaml that holds them.
const review = (() => {
  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  // Edits live in the browser's history, so that they outlast a reload or Back, but no new result.
  const isOurs = same(history.state?.of, data.entries);
  const entries = isOurs ? history.state.entries : structuredClone(data.entries);

  // A rejection is of the whole zone, whatever was dragged before.
  const polygonOf = (number) => (entries[number].keep ? entries : data.entries)[number].polygon;
  const saved = (number) => ({ ...entries[number], polygon: polygonOf(number) });

  // JSON is YAML, but for some control characters.
  function asYaml(value) {
    if (Array.isArray(value)) return `[${value.map(asYaml).join(", ")}]`;
    const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
  }

  function filled([number, field, lead]) {
    const value = saved(number)[field];
    return lead && !value ? "" : (lead ?? "") + asYaml(value);
  }

  // One step back: to the outline that the page began with, and from there to nogo's own.
  function earlier(number) {
    const [now, first, found] = [polygonOf(number), data.entries[number].polygon, data.found[number]];
    if (!entries[number].keep || same(now, found)) return null;
    return structuredClone(same(now, first) ? found ?? null : first);
  }

  return {
    entries,
    polygonOf,
    earlier,
    isReshaped: (number) => !same(polygonOf(number), data.entries[number].polygon),
    changes: () => Object.keys(entries).filter((number) => !same(saved(number), data.entries[number])).length,
    remember: () => history.replaceState({ of: data.entries, entries }, ""),
    download() {
      const text = data.parts.map((part) => (typeof part === "string" ? part : filled(part))).join("");
      const link = document.createElement("a");
      link.href = `data:application/yaml;charset=utf-8,${encodeURIComponent(text.toWellFormed?.() ?? text)}`;
      link.download = "review.yaml";
      link.click();
    },
  };
})();

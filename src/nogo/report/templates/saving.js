// Send each change to the server in turn. The page shows only what the server says is in force.
const saving = (() => {
  const AGAIN = 2000; // milliseconds before a new try, and between two looks at what other tabs did
  const token = new URLSearchParams(location.search).get("token");
  const [waiting, inverses] = [[], []];
  // The last two: whether the last look at the folder failed, and whether the last change did.
  let [isSending, isFailing, isRefused] = [false, false, false];

  function say(text, isFailure = false) {
    Object.assign(byId("status"), { textContent: text, className: isFailure ? "small failed" : "small" });
    byId("undo").disabled = !inverses.length;
  }

  async function post(change) {
    const headers = { "Content-Type": "application/json", "X-Nogo-Token": token };
    const response = await fetch("/changes", { method: "POST", headers, body: JSON.stringify(change), keepalive: true });
    return response.json();
  }

  function inverseOf(before, after) {
    if (!before || !after) return before ? { id: before.id, kind: before.kind, to: before.fields } : after && { id: after.id, delete: true };
    const changed = Object.keys(after.fields).filter((name) => String(before.fields[name]) !== String(after.fields[name]));
    const [to, was] = [before, after].map(({ fields }) => Object.fromEntries(changed.map((name) => [name, fields[name]])));
    return changed.length ? { id: after.id, to, was } : null;
  }

  function take(answer, { change, isUndo, done } = {}) {
    const [before, isNew] = [itemOf(answer.id), JSON.stringify(answer.state ?? state) !== JSON.stringify(state)];
    if (answer.state && answer.state.search !== state.search && !waiting.length) location.reload();
    if (isNew || change) show(answer.state ?? state);
    const inverse = change && !answer.error && !isUndo && inverseOf(before, itemOf(answer.id));
    if (inverse) inverses.push(inverse);
    if (change) isRefused = Boolean(answer.error);
    if (answer.error) say(`${isRefused ? "Not saved. " : ""}${answer.error}`, true);
    else if (isFailing && isRefused) say("Your last change was not saved. Make it again.", true);
    else if (change || isNew || isFailing) say(waiting.length ? "Saving…" : "Saved, and in the masks.");
    isFailing = Boolean(answer.error) && !change;
    done?.(answer);
  }

  async function send() {
    if (isSending) return;
    isSending = true;
    try {
      do {
        const next = waiting[0];
        if (next?.isUndo) next.change ??= inverses.pop() ?? {};
        const answer = await post(next?.change ?? {});
        take(answer, next && waiting.shift());
      } while (waiting.length);
    } catch (error) {
      if (!(error instanceof TypeError || error instanceof SyntaxError)) throw error;
      const lost = waiting.length ? `${waiting.length} change${waiting.length > 1 ? "s are" : " is"} NOT saved.` : "All that you decided is saved.";
      say(`No answer from nogo review. ${lost} Start it again, and use its new link.`, true);
      isFailing = true;
      refresh();
    } finally {
      isSending = false;
    }
  }

  function enqueue(job) {
    waiting.push(job);
    say("Saving…");
    send();
  }

  setInterval(() => (document.hidden && !waiting.length) || send(), AGAIN);
  say("Each change is saved at once.");
  return {
    say,
    isBusy: () => waiting.length > 0,
    change: (change, done) => enqueue({ change, done }),
    undo: (done) => (inverses.length || waiting.length) && enqueue({ isUndo: true, done }),
  };
})();

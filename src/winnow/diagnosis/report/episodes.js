// A study's searchable episodes. The filters match as those of `winnow show` do.
const PAGE_OF_EPISODES = 50;
const TONES = { success: "healthy", failure: "collapsing", truncated: "warning", error: "unknown" };

function commonest(values) {
  const counts = new Map();
  values.forEach((value) => counts.set(value, (counts.get(value) ?? 0) + 1));
  return [...counts].sort((a, b) => b[1] - a[1]).map(([value]) => value);
}

// Returns the function that sets the filters from an address's query.
function setUpEpisodes(main) {
  const { texts, batches } = JSON.parse(main.querySelector("script").textContent);
  const folded = texts.map((text) => text.toLowerCase());
  const [form, results, more] = ["form", ".results", ".more"].map((it) => main.querySelector(it));
  const said = (row, role) => row.messages.filter(([who]) => texts[who] === role).map(([, text]) => texts[text]);
  const lastReply = (row) => said(row, "assistant").at(-1) ?? "";
  const placeName = ([seed, lineage, generation]) => `seed ${seed}, ${lineage}, generation ${generation}`;
  let found = [];

  function placesOf(batch, wanted) {
    if (wanted.worlds && wanted.worlds !== batch.worlds) return [];
    return batch.places.filter((place) => [wanted.seed, wanted.lineage, wanted.generation]
      .every((value, n) => !value || value === `${place[n]}`));
  }

  function matches(row, wanted) {
    const holds = (part, numbers) => !part || numbers.some((n) => folded[n].includes(part.toLowerCase()));
    return (!wanted.task || [row.task, row.task_type].some((n) => texts[n] === wanted.task))
      && ["", row.outcome, row.outcome === "truncated" && "failure"].includes(wanted.outcome)
      && holds(wanted.reason, [row.reason, row.kind])
      && holds(wanted.basin, [row.basin])
      && holds(wanted.text, row.messages.map(([, text]) => text));
  }

  function conversation(row) {
    const follow = element("a", "", "Follow this task across generations");
    follow.href = `#episodes?${new URLSearchParams({ task: texts[row.task] })}`;
    return element("div", "conversation",
      ...row.messages.flatMap(([role, text]) => [element("h3", "", texts[role]), element("pre", "", texts[text])]),
      ...[["Reason", row.reason], ["Basin", row.basin]].filter(([, n]) => n)
        .map(([label, n]) => element("p", "", element("b", "", `${label}: `), texts[n])),
      element("p", "", follow, element("span", "note", ` Episode ${row.id}.`)));
  }

  function listed({ row, batch, place }) {
    const details = element("details", "", element("summary", "",
      element("span", `chip ${TONES[row.outcome]}`, row.outcome),
      element("span", "note", ` ${placeName(place)}, ${batch.worlds}, task ${texts[row.task]} `),
      element("span", "why", texts[row.kind]),
      element("code", "", shortened(lastReply(row), 200))));
    details.dataset.id = row.id;
    details.addEventListener("toggle", () => details.append(conversation(row)), { once: true });
    return details;
  }

  function showMore() {
    const from = results.childElementCount;
    results.append(...found.slice(from, from + PAGE_OF_EPISODES).map(listed));
    more.hidden = results.childElementCount === found.length;
    return results.children[from];
  }

  function follow(wanted) {
    const task = wanted.task ? texts.indexOf(wanted.task) : -1;
    const attempts = (batch) => batch.rows.filter((row) => row.task === task);
    const tried = batches.filter((batch) => task in batch.solved)
      .flatMap((batch) => placesOf(batch, wanted).map((place) => ({ batch, place })))
      .sort(({ place: a }, { place: b }) => a[0] - b[0] || a[1].localeCompare(b[1]) || a[2] - b[2]);
    main.querySelector(".follow").hidden = !tried.length;
    if (!tried.length) return;
    const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
    main.querySelector(".follow pre").textContent = said(attempts(tried[0].batch)[0], "user")[0] ?? "";
    main.querySelector(".follow table").replaceChildren(
      line("th", ["model", "solved", "commonest failure", "commonest reply"]),
      ...tried.map(({ batch, place }) => line("td", [
        `${placeName(place)}, ${batch.worlds}`,
        batch.solved[task].join(" of "),
        commonest(attempts(batch).map((row) => texts[row.kind]).filter(Boolean))[0] ?? "",
        element("code", "", shortened(commonest(attempts(batch).map(lastReply))[0], 160)),
      ])));
  }

  function search() {
    const wanted = Object.fromEntries(new FormData(form));
    found = batches.flatMap((batch) => placesOf(batch, wanted).slice(0, 1).flatMap((place) => (
      batch.rows.filter((row) => matches(row, wanted)).map((row) => ({ row, batch, place })))));
    main.querySelector(".count").textContent = { 0: "No episode in this page matches.", 1: "1 episode matches." }[found.length]
      ?? `${found.length.toLocaleString("en")} episodes match.`;
    results.replaceChildren();
    showMore();
    follow(wanted);
    return new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
  }

  function filterBy(query) {
    form.querySelectorAll("[name]").forEach((field) => { field.value = query.get(field.name) ?? ""; });
    return search();
  }

  const rows = batches.flatMap((batch) => batch.rows);
  for (const [name, keys] of [["task", ["task_type", "task"]], ["reason", ["kind"]], ["basin", ["basin"]]]) {
    const values = keys.flatMap((key) => commonest(rows.map((row) => texts[row[key]]).filter(Boolean)));
    main.querySelector(`#${name}-values`).append(...values.slice(0, 300).map((value) => new Option("", value)));
  }
  // The address holds the filters, so that a search can be sent to someone.
  const remember = (query) => history.replaceState(null, "", `#episodes?${query}`);
  form.addEventListener("input", () => remember(search()));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => remember(filterBy(new URLSearchParams())));
  more.addEventListener("click", () => showMore().querySelector("summary").focus());
  return filterBy;
}

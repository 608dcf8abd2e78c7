// A run's map of strategies, its flow of basins, and the episodes that they open.
const OUTCOMES = { true: ["healthy", "succeeded"], false: ["collapsing", "failed"], null: ["unknown", "outcome unknown"] };

function showEpisode(box, run, id, ...more) {
  const example = run.examples[id];
  const [tone, outcome] = OUTCOMES[example.success];
  box.replaceChildren(
    ...more,
    element("p", "about", element("span", `chip ${tone}`, outcome), ` This episode is from ${run.unit} ${example.step}.`),
    element("pre", "", example.text),
    element("p", "note", `Episode: ${id}`, element("br", ""), `Task: ${example.task}`),
  );
  box.scrollTop = 0;
}

function tally({ attempts, successes, unknown_outcomes: unknown }) {
  if (unknown === attempts) return `${attempts} of unknown outcome`;
  return `${successes} of ${attempts - unknown} succeeded${unknown ? `, and ${unknown} are unknown` : ""}`;
}

// The slider chooses a generation and the list a point of it, so the open episode is always of
// the slider's generation. Returns the function that draws the map.
function setUpMap(main, run) {
  const [box, slider, list] = [".map", ".slider input", "aside select"].map((it) => main.querySelector(it));
  const all = run.maps.flatMap((map) => map.points);
  const axis = (key) => {
    const values = all.map((p) => p[key]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = 0.18 * (high - low) || 1;
    return { range: [low - room, high + room], showticklabels: false, showgrid: false };
  };
  const axes = { xaxis: axis("x"), yaxis: axis("y") };
  let map;

  function draw() {
    const size = (count) => 6 + Math.min(64, box.clientWidth / 9) * Math.sqrt(count / map.attempts);
    const layer = (points, count, marker) => ({
      mode: "markers", x: points.map((p) => p.x), y: points.map((p) => p.y), hoverinfo: "text",
      customdata: points.map((p) => map.points.indexOf(p)),
      text: points.map((p) => `${plain(p.summary, 44)}<br>${tally(p)}`),
      marker: {
        color: points.map((p) => basinColour(run.basins.findIndex((basin) => basin.name === p.basin))),
        size: points.map((p) => size(count(p))), line: { width: 0 }, ...marker,
      },
    });
    const open = map.points[list.selectedIndex];
    const ring = { symbol: "circle-open", color: themed("ink"), size: size(open.attempts) + 8, line: { width: 2 } };
    return plot(box, [
      layer(map.points, (p) => p.attempts, { opacity: 0.35 }),
      layer(map.points.filter((p) => p.successes), (p) => p.successes, { opacity: 0.9 }),
      { ...layer([open], (p) => p.attempts, ring), hoverinfo: "skip" },
    ], axes);
  }

  function open(position) {
    list.selectedIndex = position;
    const point = map.points[position];
    showEpisode(main.querySelector("aside .episode"), run, point.example,
      element("p", "strategy", point.summary),
      element("p", "note", `Basin: ${point.basin}. With this summary, ${tally(point)}.`));
  }

  function slide() {
    const kept = map?.points[list.selectedIndex].summary;
    map = run.maps[slider.value];
    const label = run.labels[map.generation] ?? map.generation;
    main.querySelector(".slider output").textContent = label;
    slider.setAttribute("aria-valuetext", label);
    main.querySelector(".left-out").textContent = map.points.length < map.strategies
      ? `This is a sample: the ${map.points.length} most used of ${map.strategies} strategies.` : "";
    list.replaceChildren(...map.points.map((p) => new Option(`${p.attempts} × ${shortened(p.summary, 60)}`)));
    open(Math.max(0, map.points.findIndex((p) => p.summary === kept)));
  }

  const choose = (position) => { open(position); draw(); };
  slider.max = run.maps.length - 1;
  slider.value = slider.max;
  slider.addEventListener("input", () => { slide(); draw(); });
  list.addEventListener("change", () => choose(list.selectedIndex));
  box.addEventListener("keydown", (event) => {
    const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    choose((list.selectedIndex + move + list.length) % list.length);
  });
  slide();
  return async () => {
    await draw();
    box.removeAllListeners("plotly_click");
    box.on("plotly_click", ({ points }) => choose(points[0].customdata));
  };
}

// Bars, since a generation with no successes has no shares to draw an area through.
function drawFlow(box, run) {
  const { count } = box.dataset;
  const totals = run.maps.map((map) => map[count]);
  const numbers = run.maps.map((map) => map.generation);
  const named = run.basins.slice(0, PALETTE_SIZE).map((basin) => [
    basin.name, numbers.map((number) => basin.uses.find((use) => use.generation === number)?.[count] ?? 0)]);
  const rest = totals.map((total, n) => named.reduce((left, [, counts]) => left - counts[n], total));
  const traces = [...named, ["other", rest]].map(([name, counts], place) => ({
    type: "bar", name: plain(name), x: numbers.map((number) => `${run.labels[number] ?? number}`),
    y: counts.map((own, n) => (totals[n] ? own / totals[n] : null)),
    hovertext: counts.map((own, n) => `${plain(name, 44)}<br>${own} of ${totals[n]}`), hoverinfo: "text",
    marker: { color: basinColour(place < named.length ? place : -1) },
  }));
  return plot(box, traces, {
    barmode: "stack", bargap: 0.12,
    xaxis: { type: "category", title: { text: run.unit, standoff: 4 } }, yaxis: { tickformat: ".0%", range: [0, 1] },
  });
}

// Returns the functions that draw the run's own figures.
function setUpRun(main) {
  const run = JSON.parse(main.querySelector("script.run").textContent);
  const dialog = document.querySelector("dialog");
  main.querySelectorAll("[data-example]").forEach((button) => button.addEventListener("click", () => {
    showEpisode(dialog.querySelector(".episode"), run, button.dataset.example);
    dialog.showModal();
  }));
  if (!run.maps.length) return [];
  return [setUpMap(main, run), ...[...main.querySelectorAll(".flow")].map((box) => () => drawFlow(box, run))];
}

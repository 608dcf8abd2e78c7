// Draws each run's plots. Text from a log reaches the page through textContent or plain().
(() => {
  const { runs, names } = JSON.parse(document.getElementById("data").textContent);
  const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A",
    "#8C510A", "#000000", "#B3A800"];
  const GREY = "#B0B0B0";
  const READINGS = { healthy: "#007a5a", collapsing: "#b83a00", unknown: "#8a939c" };
  const CONFIG = { displayModeBar: false, responsive: true };

  // Plotly reads a few HTML tags, links among them.
  const plain = (text, room = 70) => (text.length > room ? `${text.slice(0, room - 1)}…` : text)
    .replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const percent = (share) => `${Math.round(100 * share)}%`;
  const layout = (more) => ({
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2127" },
    margin: { l: 48, r: 12, t: 8, b: 40 },
    ...more,
  });
  const generationAxis = (numbers) => ({
    title: { text: "generation", standoff: 4 }, showgrid: false, zeroline: false,
    tickvals: numbers.filter((_, n) => n % Math.ceil(numbers.length / 8) === 0),
  });
  const colourOf = (run, name) => COLOURS[run.diagnosis.basins.findIndex((b) => b.name === name)];

  function series(diagnosis, key) {
    const rows = diagnosis.generations;
    const apart = diagnosis.judged_on === "evaluation";
    const judged = (g) => (apart ? g.evaluation : g);
    const main = rows.map((g) => (key === "success" ? judged(g)?.success_rate : g.signals[key]));
    const beside = [];
    if (key === "success") {
      beside.push([names[apart ? 0 : 1], (g) => (apart ? g : g.evaluation)?.success_rate.value]);
    } else if (key === "variance") {
      if (apart) beside.push([names[0], (g) => g.robust_variance.value]);
      else beside.push(["within a prompt", (g) => g.within_prompt_variance.value]);
    } else if (key === "clusters") {
      if (apart) beside.push([names[0], (g) => g.clusters]);
      beside.push(["task types", (g) => g.task_types || null, "dot"]);
    }
    return { main, beside };
  }

  function drawSignal(box, diagnosis) {
    const key = box.dataset.signal;
    const rows = diagnosis.generations;
    const { main, beside } = series(diagnosis, key);
    const known = rows.map((g, n) => ({ x: g.generation, ...main[n] })).filter((p) => p.value != null);
    if (!known.length) {
      box.classList.add("empty");
      box.textContent = rows.at(-1).signals[key === "success" ? "pass_at_k" : key].note;
      return;
    }
    const x = known.map((p) => p.x);
    const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
    const traces = [
      { ...edge, y: known.map((p) => p.low ?? p.value) },
      { ...edge, y: known.map((p) => p.high ?? p.value), fill: "tonexty", fillcolor: "#1c21271a" },
      {
        x, y: known.map((p) => p.value), mode: "lines+markers", showlegend: false, cliponaxis: false,
        line: { color: "#1c2127", width: 1.5 },
        marker: { size: 8, color: known.map((p) => READINGS[p.reading] ?? "#1c2127") },
        text: known.map((p) => (p.low == null ? "" : `(${p.low.toPrecision(3)} to ${p.high.toPrecision(3)}) `)
          + (p.reading ?? "")),
        hovertemplate: "%{y:.3~g} %{text}<extra></extra>",
      },
      ...beside.filter(([, pick]) => rows.some((g) => pick(g) != null)).map(([name, pick, dash]) => ({
        name, x: rows.map((g) => g.generation), y: rows.map((g) => pick(g) ?? null), mode: "lines",
        connectgaps: true, line: { color: dash ? "#D55E00" : "#0072B2", dash: dash ?? "dash", width: 1.5 },
      })),
    ];
    const yaxis = { rangemode: key === "held_out" ? "normal" : "tozero", zerolinecolor: "#dde1e5" };
    if (key === "success" || key === "pass_at_k") yaxis.tickformat = ".0%";
    if (key === "clusters") yaxis.dtick = Math.ceil(Math.max(...known.map((p) => p.high), 1) / 5);
    Plotly.newPlot(box, traces, layout({
      xaxis: generationAxis(rows.map((g) => g.generation)), yaxis, showlegend: true,
      margin: { l: 48, r: 12, t: 26, b: 40 },
      legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    }), CONFIG);
  }

  function showEpisode(main, run, id, more = "") {
    const example = run.examples[id];
    const outcome = { true: "Succeeded", false: "Failed", null: "Outcome unknown" }[example.success];
    main.querySelector("aside .about").textContent = `${outcome}. ${more}\nTask: ${example.task}\n${id}`;
    main.querySelector("aside .summary").textContent = example.summary;
    main.querySelector("aside pre").textContent = example.text;
    main.querySelector("aside").scrollTop = 0;
  }

  function drawMap(main, run) {
    const box = main.querySelector(".map");
    const slider = main.querySelector(".slider input");
    const numbers = [...new Set(run.points.map((p) => p.generation))];
    const groups = [...run.diagnosis.basins.slice(0, COLOURS.length).map((b) => b.name), null];
    const axis = (key, text) => {
      const values = run.points.map((p) => p[key]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const room = 0.15 * (high - low) || 1;
      return { title: { text }, range: [low - room, high + room], zeroline: false };
    };
    const draw = () => {
      const here = run.points.filter((p) => p.generation === numbers[slider.value]);
      const total = sum(here.map((p) => p.attempts));
      const size = (count) => 6 + 64 * Math.sqrt(count / total);
      const layer = (solid) => groups.map((name) => {
        const points = here.filter((p) => (name === null ? !colourOf(run, p.basin) : p.basin === name))
          .filter((p) => !solid || p.successes);
        return {
          name: plain(name ?? "other", 48), legendgroup: `${name}`, showlegend: !solid, mode: "markers",
          x: points.map((p) => p.x), y: points.map((p) => p.y), customdata: points,
          text: points.map((p) => `${plain(p.summary)}<br>${p.successes} of ${p.attempts} succeeded`),
          hoverinfo: "text",
          marker: {
            color: colourOf(run, name) ?? GREY, opacity: solid ? 0.9 : 0.35, line: { width: 0 },
            size: points.map((p) => size(solid ? p.successes : p.attempts)),
          },
        };
      });
      main.querySelector(".slider output").textContent = numbers[slider.value];
      return Plotly.react(box, [...layer(false), ...layer(true)], layout({
        xaxis: axis("x", "first principal component"), yaxis: axis("y", "second"),
        hovermode: "closest", uirevision: "kept", showlegend: true,
        legend: { orientation: "h", y: -0.14, itemsizing: "constant" },
      }), CONFIG);
    };
    slider.max = slider.value = numbers.length - 1;
    slider.addEventListener("input", draw);
    draw().then(() => box.on("plotly_click", ({ points: [{ customdata: p }] }) => showEpisode(
      main, run, p.example, `In generation ${p.generation}, ${p.successes} of ${p.attempts} `
        + `with this summary succeeded.\nBasin: ${p.basin}`)));
  }

  function drawFlow(box, run) {
    const { basins, generations, judged_on: judgedOn } = run.diagnosis;
    const rows = generations.map((g) => [g.generation, judgedOn === "evaluation" ? g.evaluation : g])
      .filter(([, measures]) => measures);
    const x = rows.map(([number]) => number);
    const panel = (key, total, axis) => {
      const shares = basins.slice(0, COLOURS.length).map((basin) => rows.map(([number, measures]) => (
        basin.uses.find((use) => use.generation === number)[key] / (measures[total] || 1))));
      const rest = rows.map(([, measures], n) => (measures[total] ? 1 - sum(shares.map((s) => s[n])) : 0));
      return [...shares, rest].map((y, n) => ({
        name: plain(n < shares.length ? basins[n].name : "other", 48), legendgroup: `${n}`,
        showlegend: axis === "x", x, y, xaxis: axis, yaxis: axis.replace("x", "y"),
        hovertemplate: "%{y:.0%}", hoverlabel: { namelength: -1 },
        ...(x.length > 1
          ? { stackgroup: axis, mode: "lines", line: { width: 0.5, color: "white" },
            fillcolor: n < shares.length ? COLOURS[n] : GREY }
          : { type: "bar", marker: { color: n < shares.length ? COLOURS[n] : GREY } }),
      }));
    };
    const share = (text) => ({ title: { text }, tickformat: ".0%", range: [0, 1] });
    Plotly.newPlot(box, [...panel("successes", "analysed_successes", "x"), ...panel("attempts", "analysed", "x2")], layout({
      xaxis: { ...generationAxis(x), domain: [0, 0.45] }, xaxis2: { ...generationAxis(x), domain: [0.55, 1] },
      yaxis: share("share of successes"), yaxis2: { ...share("share of all attempts"), anchor: "x2" },
      barmode: "stack", margin: { l: 64, r: 12, t: 8, b: 40 },
      legend: { orientation: "h", y: -0.16, traceorder: "normal" },
    }), CONFIG);
  }

  function drawSteps(box, run) {
    const numbers = [...new Set(run.points.map((p) => p.generation))];
    const rated = run.diagnosis.generations.some((g) => g.success_rate.value != null);
    const label = (s) => plain(s.step, 32) + (rated && s.success_without != null
      ? `  <span style="color:#5c6670">${percent(s.success_with)} / ${percent(s.success_without)}</span>` : "");
    box.style.height = `${70 + 26 * run.steps.length}px`;
    Plotly.newPlot(box, [{
      type: "heatmap", x: numbers.map(String), z: run.steps.map((s) => s.shares), zmin: 0, zmax: 1,
      colorscale: [[0, "#f7fafc"], [1, "#0067a3"]], showscale: false, xgap: 2, ygap: 2,
      texttemplate: "%{z:.0%}", hoverinfo: "skip",
    }], layout({
      xaxis: { type: "category", title: { text: "generation", standoff: 4 }, showgrid: false, ticks: "" },
      yaxis: { autorange: "reversed", automargin: true, showgrid: false, zeroline: false, ticks: "",
        tickvals: run.steps.map((_, n) => n), ticktext: run.steps.map(label) },
    }), CONFIG);
  }

  const mains = [...document.querySelectorAll("main")];
  const buttons = [...document.querySelectorAll("nav button")];

  function show(index) {
    mains.forEach((main, n) => { main.hidden = n !== index; });
    buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === index));
    const [main, run] = [mains[index], runs[index]];
    if (main.dataset.drawn) return;
    main.dataset.drawn = "yes";
    main.querySelectorAll(".plot").forEach((box) => drawSignal(box, run.diagnosis));
    drawMap(main, run);
    drawFlow(main.querySelector(".flow"), run);
    drawSteps(main.querySelector(".steps"), run);
    main.querySelectorAll(".swatch").forEach((swatch) => {
      swatch.style.background = COLOURS[swatch.dataset.basin] ?? GREY;
    });
    main.querySelectorAll("[data-example]").forEach((button) => button.addEventListener("click", () => {
      showEpisode(main, run, button.dataset.example);
      main.querySelector("aside").scrollIntoView({ block: "nearest" });
    }));
  }

  buttons.forEach((button, index) => button.addEventListener("click", () => show(index)));
  show(0);
})();

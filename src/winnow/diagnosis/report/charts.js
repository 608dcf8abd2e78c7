// Draws the line charts. Text from a log reaches the page through textContent or plain().
const PALETTE_SIZE = 10;
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const percent = (share) => `${Math.round(100 * share)}%`;
const shortened = (text, room) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
// Plotly reads a few HTML tags, links among them.
const plain = (text, room = 70) => shortened(text, room)
  .replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Past the palette, a basin is grey and a line gets a further hue.
const basinColour = (place) => themed(place >= 0 && place < PALETTE_SIZE ? `colour-${place}` : "faint");
const lineColour = (place) => (place < PALETTE_SIZE ? basinColour(place) : `hsl(${(place * 137) % 360}, 55%, 52%)`);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Nothing can be dragged or zoomed, so a finger or a wheel on a chart scrolls the page.
function plot(box, traces, { xaxis, yaxis, ...layout }) {
  const axis = { fixedrange: true, zeroline: false, automargin: true, ticklabelstandoff: 4, gridcolor: themed("line") };
  return Plotly.react(box, traces, {
    font: { family: "system-ui, sans-serif", size: 12, color: themed("quiet") },
    hoverlabel: { bgcolor: themed("card"), bordercolor: themed("line"), font: { color: themed("ink") } },
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    margin: { l: 8, r: 10, t: 8, b: 8 }, showlegend: false, dragmode: false, hovermode: "closest",
    xaxis: { ...axis, showgrid: false, ...xaxis }, yaxis: { ...axis, ...yaxis }, ...layout,
  }, { displayModeBar: false, responsive: true });
}

function lineTraces(line, chart, unit) {
  const faint = line.style === "faint";
  const colour = faint ? themed("faint") : lineColour(line.colour);
  const told = (value) => (chart.is_rate ? percent(value) : `${Number(value.toPrecision(3))}`);
  const middle = (p) => (p.first_step + p.step) / 2;
  const label = (p) => `${chart.lines.length > 1 ? `${plain(line.name)}<br>` : ""}<b>${told(p.value)}</b>`
    + (p.low == null ? "" : ` (${told(p.low)} to ${told(p.high)})`)
    + (p.first_step < p.step ? ` in ${unit}s ${p.first_step}-${p.step}` : ` at ${unit} ${p.step}`);
  const bar = { type: "data", color: colour, thickness: 1, width: 0 };
  const hasBand = chart.lines.length <= 4;
  return line.segments.flatMap((points) => {
    const x = points.map(middle);
    const [low, high] = ["low", "high"].map((edge) => points.map((p) => p[edge] ?? p.value));
    const band = {
      x: [...x, ...[...x].reverse()], y: [...low, ...[...high].reverse()], mode: "none",
      fill: "toself", fillcolor: colour, opacity: 0.14, hoverinfo: "skip",
    };
    const trace = {
      name: plain(line.name), x, y: points.map((p) => p.value), text: points.map(label), hoverinfo: "text",
      mode: points.length > 1 && (faint || points.length > 60) ? "lines" : "lines+markers", cliponaxis: false,
      opacity: faint ? 0.6 : 1,
      line: { color: colour, width: faint ? 1 : 2, dash: line.style === "dashed" ? "dash" : "solid" },
      marker: { size: faint || points.length > 25 ? 4 : 6 },
    };
    if (points.some((p) => p.first_step < p.step)) {
      trace.error_x = { ...bar, array: points.map((p) => p.step - middle(p)) };
    }
    if (!hasBand || points.every((p) => p.low == null)) return [trace];
    if (points.length > 1) return [band, trace];
    const { value } = points[0];
    return [{ ...trace, error_y: { ...bar, array: [high[0] - value], arrayminus: [value - low[0]] } }];
  });
}

// Shades the steps for which an alarm stood, and marks the checkpoint to keep.
function verdictMarks(chart, [left, right]) {
  const full = { yref: "paper", y0: 0, y1: 1 };
  const shapes = chart.periods.flatMap((period, n) => (["warning", "collapse"].includes(period.verdict) ? [{
    ...full, type: "rect", layer: "below", line: { width: 0 }, opacity: 0.14,
    fillcolor: themed(period.verdict === "warning" ? "colour-4" : "collapse"),
    x0: period.first_step, x1: chart.periods[n + 1]?.first_step ?? right,
  }] : []));
  if (chart.keep == null) return { shapes };
  const color = themed("ink");
  return {
    shapes: [...shapes, { ...full, type: "line", x0: chart.keep, x1: chart.keep, line: { color, width: 1, dash: "dot" } }],
    annotations: [{
      text: `<b>keep ${chart.keep}</b>`, x: chart.keep, y: 1, yref: "paper", yanchor: "bottom", showarrow: false,
      xanchor: chart.keep > right - 0.1 * (right - left) ? "right" : "center", font: { color },
    }],
    margin: { l: 8, r: 10, t: 22, b: 8 },
  };
}

const pointsOf = (chart) => chart.lines.flatMap((line) => line.segments.flat());

function drawChart(box, chart, first, last) {
  const { unit } = box.dataset;
  const points = pointsOf(chart);
  const room = 0.03 * (last - first) || 0.5;
  const range = [first - room, last + room];
  const top = Math.max(...points.map((p) => p.high ?? p.value));
  const yaxis = { rangemode: "tozero", nticks: 6 };
  if (chart.is_rate) Object.assign(yaxis, { tickformat: ".0%", range: [0, Math.min(1.02, Math.max(0.1, 1.08 * top))] });
  if (chart.key === "clusters") yaxis.dtick = Math.ceil(top / 5) || 1;
  const behindFirst = [...chart.lines].sort((a, b) => (b.style === "faint") - (a.style === "faint"));
  return plot(box, behindFirst.flatMap((line) => lineTraces(line, chart, unit)), {
    xaxis: { title: { text: unit, standoff: 4 }, range, tickformat: ",d", tickangle: 0, ...(last - first < 8 && { dtick: 1 }) },
    yaxis, ...verdictMarks(chart, range),
  });
}

// Returns the functions that draw a view's charts, which all span the same steps.
function setUpCharts(view) {
  const boxes = [...view.querySelectorAll(".plot")];
  const charts = boxes.map((box) => JSON.parse(box.nextElementSibling.textContent));
  const spans = charts.flatMap((chart) => [...pointsOf(chart), ...chart.periods]);
  const first = spans.reduce((least, span) => Math.min(least, span.first_step), Infinity);
  const last = spans.reduce((most, span) => Math.max(most, span.step), -Infinity);
  return boxes.map((box, n) => () => drawChart(box, charts[n], first, last));
}

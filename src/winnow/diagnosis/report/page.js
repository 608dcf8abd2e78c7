// Shows the view that the address names, and draws its figures in the light or the dark theme.
const views = [...document.querySelectorAll("main")];
const drawers = new Map(); // of each view that has been opened
let filterEpisodes;

// One figure at a time, so that the first screen does not wait for the rest.
async function draw(view) {
  view.setAttribute("aria-busy", true);
  view.querySelectorAll("[data-colour]").forEach((mark) => {
    const colour = mark.matches(".swatch") ? basinColour : lineColour;
    mark.style.color = mark.matches(".faint") ? themed("faint") : colour(Number(mark.dataset.colour));
  });
  for (const drawer of drawers.get(view)) {
    if (view.hidden) return;
    await drawer();
    await new Promise((resume) => { setTimeout(resume); });
  }
  view.setAttribute("aria-busy", false);
}

function show() {
  const [name, query] = location.hash.slice(1).split("?");
  const view = views.find((it) => it.id === name) ?? views[0];
  views.forEach((it) => { it.hidden = it !== view; });
  document.querySelectorAll("nav a").forEach((link) => {
    link.setAttribute("aria-current", link.hash === `#${view.id}` ? "page" : false);
  });
  if (!drawers.has(view)) {
    drawers.set(view, [...setUpCharts(view), ...(view.id.startsWith("run") ? setUpRun(view) : [])]);
  }
  if (view.id === "episodes") (filterEpisodes ??= setUpEpisodes(view))(new URLSearchParams(query));
  draw(view);
  return view;
}

addEventListener("hashchange", () => {
  show().querySelector("h1").focus();
  scrollTo(0, 0);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(views.find((it) => !it.hidden)));
show();

// Follows the link in the address bar, keeps its view's data fresh, and draws it again when that changes.
"use strict";
/* global add, byId, clearCharts, jobLabel, queueColours, showEvictions, showJob, showJobs, showMap, showQueues, showWaiting */

// A view cannot do without its first source. Its others only add to it.
/** @type {Map<string, {show: (view: HTMLElement, page: Page) => void, sources: Array<keyof Sources>, filter?: string}>} */
const VIEWS = new Map([
  ["map", {show: showMap, sources: ["overview", "queues"], filter: "Light up"}],
  ["queues", {show: showQueues, sources: ["queues", "usage"]}],
  ["waiting", {show: showWaiting, sources: ["overview", "starts", "queues"], filter: "Filter"}],
  ["jobs", {show: showJobs, sources: ["overview", "queues"], filter: "Filter"}],
  ["job", {show: showJob, sources: ["job", "overview", "queues"]}],
  ["evictions", {show: showEvictions, sources: ["evictions"], filter: "Filter"}],
]);

// The least time between two reads, and how many times longer than a read the pause after it is. The scheduler shares
// its overviews and starts among all consoles, but it works out an explanation for each.
const PACES = {overview: [2000, 2], starts: [5000, 2], queues: [3000, 10], usage: [60000, 10], evictions: [2000, 2], job: [3000, 10]};

/** @type {Map<string, {text?: string, value?: object, error?: string, readAt?: Date, due: number}>} */
const readings = new Map();

function currentRoute() {
  const [, path = "", search = ""] = /^#\/([a-z]*)\??(.*)$/.exec(location.hash) || [];
  const name = VIEWS.has(path) ? path : "map";
  const view = VIEWS.get(name);
  if (!view) throw new Error(`there is no view ${name}`);
  return {name, query: new URLSearchParams(search), ...view};
}

/** @param {keyof Sources} source */
function urlOf(source) {
  const {query} = currentRoute();
  const job = new URLSearchParams({namespace: query.get("namespace") || "", group: query.get("group") || ""});
  return source === "job" ? `api/job?${job}` : `api/${source}`;
}

/**
 * @param {string} key
 * @param {string} value
 */
function linkWith(key, value) {
  const {name, query} = currentRoute();
  query.delete("page");
  if (value) query.set(key, value);
  else query.delete(key);
  return `#/${name}${String(query) && "?"}${query}`;
}

/** @param {string} url */
async function fetchText(url) {
  const response = await fetch(url, {headers: {Authorization: `Bearer ${localStorage.getItem("token")}`}}).catch(() => {
    throw new Error("`basalt ui` is not running any more");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

/** @param {keyof Sources} source */
async function refresh(source) {
  const url = urlOf(source);
  const reading = readings.get(url) || {due: 0};
  if (Date.now() < reading.due) return;
  readings.set(url, reading);
  reading.due = Infinity;
  const began = Date.now();
  const before = {...reading};
  try {
    const text = await fetchText(url);
    Object.assign(reading, {error: undefined, readAt: new Date()});
    // Its time changes with every read, and would have an idle cluster drawn again and again.
    const content = text.replace(/^{"time":"[^"]*"/, "");
    if (content !== reading.text) Object.assign(reading, {text: content, value: JSON.parse(text)});
  } catch (error) {
    reading.error = error instanceof Error ? error.message : String(error);
  }
  const [least, rest] = PACES[source];
  reading.due = Date.now() + Math.max(least, reading.error ? 0 : rest * (Date.now() - began));
  if (reading.text !== before.text || reading.error !== before.error) isOutdated = true;
}

let isOutdated = true;
let drawnAt = 0;
let drawnRoute = "";

function tick() {
  if (document.hidden) return;
  for (const source of currentRoute().sources) refresh(source);
  // Ages move on by themselves. Drawing would take away what the user is selecting.
  const isSelecting = String(getSelection()) !== "";
  if ((isOutdated || Date.now() > drawnAt + 15000) && !isSelecting) draw();
}

/** @param {Array<keyof Sources>} sources */
function readPage(sources) {
  const {query} = currentRoute();
  const found = sources.map(source => ({source, ...readings.get(urlOf(source))}));
  /** @type {Sources} */
  const data = Object.fromEntries(found.map(each => [each.source, each.value]));
  const queues = data.queues && data.queues.queues || [];
  const parents = new Set(queues.map(queue => queue.parent));
  const names = data.queues ? queues.map(queue => queue.name).filter(name => !parents.has(name))
                            : (data.overview && data.overview.jobs || []).map(job => job.queue || "");
  const errors = new Map(found.filter(each => each.error).map(each => [each.source, each.error || ""]));
  const filter = query.get("filter") || "";
  const isWholeName = filter.includes("/") && (data.overview && data.overview.jobs || []).some(job => jobLabel(job.name) === filter);
  return {data, errors, query, filter, isWholeName, colourOf: queueColours(names), linkWith};
}

function draw() {
  const {name, show, sources, filter} = currentRoute();
  const page = readPage(sources);
  const main = readings.get(urlOf(sources[0])) || {due: 0};
  const trouble = !main.error ? "" : main.readAt ? `This is how it was at ${main.readAt.toLocaleTimeString()}. Trying again: ${main.error}` : main.error;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
  byId("search").hidden = !filter;
  byId("filter-label").textContent = filter || "";
  if (byId("filter").value !== page.filter) byId("filter").value = page.filter;
  for (const anchor of document.querySelectorAll("header nav a")) {
    if (anchor.getAttribute("href") === `#/${name}`) anchor.setAttribute("aria-current", "page");
    else anchor.removeAttribute("aria-current");
  }
  document.title = `Basalt: ${name}`;

  const view = byId("view");
  const focus = document.activeElement && view.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = scrollY;
  clearCharts();
  view.replaceChildren();
  show(view, page);
  if (!main.value && !main.error) add(view, "p", "muted", "Loading…");
  const route = `${urlOf("job")} ${name} ${page.query.get("rack")}`;
  scrollTo(0, route === drawnRoute ? scrolled : 0);
  if (focus) {
    const same = [...view.querySelectorAll("a")].find(each => focus.id ? each.id === focus.id : each.getAttribute("href") === focus.getAttribute("href"));
    (route === drawnRoute && same || byId("main")).focus({preventScroll: true});
  }
  [isOutdated, drawnAt, drawnRoute] = [false, Date.now(), route];
}

// The token leaves the address bar at once, so that a link to a view can be passed on.
function takeToken() {
  const token = /^#token=([0-9a-f]+)$/.exec(location.hash);
  if (token) {
    localStorage.setItem("token", token[1]);
    history.replaceState(null, "", "#/map");
    readings.clear();
  }
  if (token || !byId("about").textContent) {
    fetchText("api/about").then(JSON.parse).then(about => {
      byId("about").textContent = about.namespace ? `${about.cluster}, namespace ${about.namespace}` : about.cluster;
    }, () => {});
  }
}

function onNavigation() {
  takeToken();
  byId("tip").hidden = true;
  draw();
  tick();
}

byId("search").addEventListener("submit", event => event.preventDefault());
byId("filter").addEventListener("input", () => {
  history.replaceState(null, "", linkWith("filter", byId("filter").value));
  draw();
});
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target === byId("filter") || byId("search").hidden) return;
  event.preventDefault();
  byId("filter").focus();
});
addEventListener("hashchange", onNavigation);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
setInterval(tick, 200);
onNavigation();

// The simulator's report: figures and charts for each queue first, since a mean over all of them hides who waits.
"use strict";
/* global Timeline, add, addChart, addFigures, addMap, addTable, byId, clearCharts, groupBy, mapFigures, queueColours,
   queueLabel, span, sum */

const MOST_LISTED = 50;
const STEPS = 200;

/** @type {Simulation} */
const simulation = JSON.parse(byId("data").textContent || "");
const runLength = Math.max(...simulation.runs.map(run => run.length_seconds)) || 60;
const colourOfQueue = queueColours(simulation.runs[0].jobs.map(job => job.queue));
const allIntervals = simulation.runs.map(run => run.intervals.map(([job, pod, node, from, to, lost, why], i) =>
  ({job, pod, node, from, to, lost, why, gpus: run.interval_amounts[i][0], cpus: run.interval_amounts[i][1]})));
const hasGpus = allIntervals.some(intervals => intervals.some(interval => interval.gpus));
const unit = hasGpus ? "GPU" : "CPU";

function chosenRun() {
  const index = Number(byId("conf").value);
  return {run: simulation.runs[index], intervals: allIntervals[index]};
}

/** @param {Interval} interval */
function sizeOf(interval) {
  return hasGpus ? interval.gpus : interval.cpus;
}

/**
 * The mean height of the spans in each step.
 * @param {Array<{from: number, to: number, height: number}>} spans
 */
function overTime(spans) {
  const step = runLength / STEPS;
  const values = new Array(STEPS).fill(0);
  for (const {from, to, height} of spans) {
    for (let i = Math.floor(from / step); i < STEPS && i * step < to; ++i) values[i] += height * (Math.min(to, (i + 1) * step) - Math.max(from, i * step)) / step;
  }
  return values;
}

/**
 * @param {Run} run
 * @param {SimulatedJob} job
 */
function firstStartOf(run, job) {
  return job.wait_seconds === null ? run.length_seconds : job.arrival_seconds + job.wait_seconds;
}

function drawQueues() {
  const {run, intervals} = chosenRun();
  const held = groupBy(intervals, interval => run.jobs[interval.job].queue);
  const queues = [...groupBy(run.jobs, job => job.queue)].sort(([a], [b]) => a.localeCompare(b)).map(([name, jobs]) => ({
    name, jobs, colour: colourOfQueue(name), intervals: held.get(name) || [],
    waits: new Map(Object.entries(run.wait_seconds_by_queue)).get(name) || {mean: null, p95: null, max: null},
  }));
  /** @type {(seconds: number | null) => string} */
  const wait = seconds => seconds === null ? "" : span(seconds);
  const section = byId("queues");
  clearCharts();
  section.replaceChildren();
  add(section, "h2", "", "Queues");
  addTable(section, [
    {title: "Queue", cell: queue => queueLabel(queue.name, queue.colour)},
    {title: "Jobs", kind: "number", cell: queue => queue.jobs.length},
    {title: "Never started", kind: "number", cell: queue => sum(queue.jobs, job => job.wait_seconds === null ? 1 : 0)},
    {title: "Wait, mean", kind: "number", cell: queue => wait(queue.waits.mean)},
    {title: "Wait, p95", kind: "number", cell: queue => wait(queue.waits.p95)},
    {title: "Wait, longest", kind: "number", cell: queue => wait(queue.waits.max)},
    {title: `${unit}-hours used`, kind: "number", cell: queue => sum(queue.intervals, each => sizeOf(each) * (each.to - each.from)) / 3600},
    {title: "Evictions", kind: "number", cell: queue => sum(queue.jobs, job => job.evictions)},
    {title: `${unit}-hours lost to them`, kind: "number", cell: queue => sum(queue.intervals, each => sizeOf(each) * each.lost) / 3600},
  ], queues);

  const row = add(section, "div", "charts");
  const labels = Array.from({length: STEPS}, (_, i) => span(i * runLength / STEPS));
  addChart(row, {title: `${unit}s in use`, kind: "line", stacked: true, labels, series: queues.map(({name, colour, intervals: own}) =>
    ({name, colour, values: overTime(own.map(each => ({from: each.from, to: each.to, height: sizeOf(each)})))}))});
  addChart(row, {title: "Jobs waiting for their first start", kind: "line", stacked: false, labels, series: queues.map(({name, colour, jobs}) =>
    ({name, colour, values: overTime(jobs.map(job => ({from: job.arrival_seconds, to: firstStartOf(run, job), height: 1})))}))});
}

/**
 * @template Row
 * @param {HTMLElement} parent
 * @param {string} title
 * @param {Array<Column<Row>>} columns
 * @param {Row[]} rows
 */
function addList(parent, title, columns, rows) {
  if (rows.length === 0) return;
  add(parent, "h2", "", rows.length > MOST_LISTED ? `${title}: the first ${MOST_LISTED} of ${rows.length}` : title);
  addTable(parent, columns, rows.slice(0, MOST_LISTED));
}

function drawMoment() {
  const {run, intervals} = chosenRun();
  const time = Math.min(run.length_seconds, runLength * Number(byId("moment").value) / Number(byId("moment").max));
  const byNode = groupBy(intervals.filter(each => each.from <= time && (time < each.to || each.to === run.length_seconds)), each => each.node);
  const nodes = run.node_views.map(node => {
    const own = byNode.get(node.name) || [];
    const used = sum(own, each => each.gpus);
    const free = Math.max(0, (node.gpus || 0) - used);
    const uses = [...groupBy(own, each => each.job)].map(([job, pods]) => ({job: job + 1, pods: pods.length, gpus: sum(pods, each => each.gpus)}));
    return {...node, used, free, uses, stranded: used ? free : 0, usedCpus: sum(own, each => each.cpus)};
  });
  const jobs = run.jobs.map(({name, queue}) => ({queue, name: {namespace: name.split("/")[0], podGroup: name.slice(name.indexOf("/") + 1)}}));
  const waiting = sum(run.jobs, job => job.arrival_seconds <= time && (job.wait_seconds === null || time < firstStartOf(run, job)) ? 1 : 0);
  byId("clock").value = span(time);
  byId("map").replaceChildren();
  addFigures(byId("map"), [...mapFigures({nodes}).slice(0, 4), ["jobs yet to start", waiting]]);
  addMap(byId("map"), {nodes, jobs}, {colourOf: colourOfQueue});
}

function drawNotes() {
  const {run, intervals} = chosenRun();
  const notes = byId("notes");
  notes.replaceChildren();
  /** @type {(job: SimulatedJob) => Content} */
  const queueOf = job => queueLabel(job.queue, colourOfQueue(job.queue));
  addList(notes, "Still waiting at the end", [
    {title: "Job", cell: job => job.name},
    {title: "Queue", cell: queueOf},
    {title: "Why", kind: "prose", cell: job => job.why_waiting},
  ], run.jobs.filter(job => job.why_waiting));
  const evictions = [...groupBy(intervals.filter(each => each.why !== null), each => `${each.job} ${each.to}`).values()]
      .map(pods => ({...pods[0], pods: pods.length, hours: sum(pods, each => sizeOf(each) * each.lost) / 3600}));
  addList(notes, "Evictions, the costliest first", [
    {title: "When", cell: each => span(each.to)},
    {title: "Job", cell: each => run.jobs[each.job].name},
    {title: "Queue", cell: each => queueOf(run.jobs[each.job])},
    {title: "Pods", kind: "number", cell: each => each.pods},
    {title: `${unit}-hours lost`, kind: "number", cell: each => each.hours},
    {title: "Why", kind: "prose", cell: each => each.why || ""},
  ], evictions.sort((a, b) => b.hours - a.hours));
  addList(notes, "Warnings", [{title: "Warning", kind: "prose", cell: warning => warning}], run.warnings);
}

function drawTimeline() {
  const {run, intervals} = chosenRun();
  if (byId("details").hasAttribute("open")) new Timeline(run, runLength, colourOfQueue).draw(simulation.nodes, intervals);
}

function drawReport() {
  drawQueues();
  drawMoment();
  drawNotes();
  drawTimeline();
}

const [headings, ...totals] = simulation.summary;
addTable(byId("totals"), headings.map((title, i) => ({title, kind: i ? "number" : undefined, cell: /** @type {(row: string[]) => string} */ (row => row[i])})), totals);
simulation.runs.forEach((run, index) => {
  add(byId("conf"), "option", "", run.conf).value = `${index}`;
});
byId("details").toggleAttribute("open", simulation.runs[0].jobs.length <= MOST_LISTED);
byId("conf").addEventListener("input", drawReport);
byId("moment").addEventListener("input", drawMoment);
byId("details").addEventListener("input", drawTimeline);
byId("details").addEventListener("toggle", drawTimeline);
addEventListener("submit", event => event.preventDefault());
addEventListener("resize", drawTimeline);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawReport);
drawReport();

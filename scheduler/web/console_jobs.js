// The console's views of jobs: the lists, one job's page, and evictions.
"use strict";
/* global add, addMap, addTable, count, jobLabel, queueLabel, span */
/* exported addPagedTable, jobLink, link, matches, showEvictions, showJob, showJobs, showWaiting */

const ROWS_IN_PAGE = 100;

/**
 * @param {string} href
 * @param {string} text
 */
function link(href, text) {
  return Object.assign(add(null, "a", "", text), {href});
}

/** @param {JobName} name */
function jobLink(name) {
  if (!name.podGroup) return jobLabel(name);
  return link(`#/job?${new URLSearchParams({namespace: name.namespace || "", group: name.podGroup})}`, jobLabel(name));
}

/** @param {JobName} name */
function keyOfJob(name) {
  return `${name.namespace}/${name.podGroup}`;
}

/**
 * @param {Page} page
 * @param {JobView} job
 */
function matches(page, job) {
  // A whole name means that job alone, and not train-10 beside train-1.
  return page.isWholeName ? jobLabel(job.name) === page.filter : `${jobLabel(job.name)} ${job.queue}`.includes(page.filter);
}

const TIMES = new Intl.DateTimeFormat("en-GB", {day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit"});

/** @param {string} time */
function when(time) {
  const ahead = (Date.parse(time) - Date.now()) / 1000;
  return `${TIMES.format(new Date(time))}, ${ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`}`;
}

/**
 * @template Row
 * @param {Node} parent
 * @param {Page} page
 * @param {Array<Column<Row>>} columns
 * @param {Row[]} rows
 */
function addPagedTable(parent, page, columns, rows) {
  const last = Math.max(1, Math.ceil(rows.length / ROWS_IN_PAGE));
  const number = Math.min(last, Math.max(1, Math.floor(Number(page.query.get("page"))) || 1));
  if (last > 1) {
    const pages = add(parent, "div", "pages");
    add(pages, "span", "muted", `Page ${number} of ${last}`);
    if (number > 1) pages.append(Object.assign(link(page.linkWith("page", `${number - 1}`), "Previous"), {id: "previous"}));
    if (number < last) pages.append(Object.assign(link(page.linkWith("page", `${number + 1}`), "Next"), {id: "next"}));
  }
  addTable(parent, columns, rows.slice((number - 1) * ROWS_IN_PAGE, number * ROWS_IN_PAGE));
}

/**
 * @param {number} number
 * @param {string} noun
 */
function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string | undefined} state */
function stateLabel(state) {
  return new Map([["PLACED", "Running"], ["PARTLY_PLACED", "Running; more pods wait"], ["FINISHED", "Finished"],
                  ["SUSPENDED", "Suspended"]]).get(state || "") || "Waiting";
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 */
function showWaiting(view, page) {
  if (!page.data.overview) return;
  const starts = new Map((page.data.starts && page.data.starts.starts || []).map(each => [keyOfJob(each.job), each.expectedStart]));
  // The heads of all the lines come first, so that one long queue does not hide the others.
  const jobs = (page.data.overview.jobs || []).filter(job => job.state === "WAITING" && matches(page, job))
      .sort((a, b) => (a.position || 1e9) - (b.position || 1e9) || (a.queue || "").localeCompare(b.queue || ""));
  add(view, "h2", "", jobs.length ? `${counted(jobs.length, "job")} waiting` : "No job is waiting");
  if (jobs.length === 0) return;
  addPagedTable(view, page, [
    {title: "Job", cell: job => jobLink(job.name)},
    {title: "Queue", cell: job => queueLabel(job.queue || "", page.colourOf(job.queue || ""))},
    {title: "In line", kind: "number", cell: job => job.position ? `${job.position} of ${job.lineLength}` : ""},
    {title: "GPUs", kind: "number", cell: job => job.wantedGpus || 0},
    {title: "Age", kind: "number", cell: job => job.created ? span((Date.now() - Date.parse(job.created)) / 1000) : ""},
    {title: "Expected start", cell: job => {
      const start = starts.get(keyOfJob(job.name));
      return start ? when(start) : add(null, "span", "muted", page.data.starts ? "Not known" : "…");
    }},
    {title: "Why", kind: "prose", cell: job => job.summary || ""},
  ], jobs);
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 */
function showJobs(view, page) {
  if (!page.data.overview) return;
  const jobs = (page.data.overview.jobs || []).filter(job => matches(page, job));
  add(view, "h2", "", `${counted(jobs.length, "job")} running or waiting`);
  if (jobs.length === 0) return;
  addPagedTable(view, page, [
    {title: "Job", cell: job => jobLink(job.name)},
    {title: "Queue", cell: job => queueLabel(job.queue || "", page.colourOf(job.queue || ""))},
    {title: "State", cell: job => job.isSaving ? add(null, "span", "warning", "Asked to save") : stateLabel(job.state)},
    {title: "Priority", kind: "number", cell: job => job.priority || 0},
    {title: "Pods placed", kind: "number", cell: job => job.placedPods || 0},
    {title: "Pods waiting", kind: "number", cell: job => job.waitingPods || 0},
    {title: "GPUs held", kind: "number", cell: job => job.gpus || 0},
    {title: "GPUs wanted", kind: "number", cell: job => job.wantedGpus || 0},
    {title: "Age", kind: "number", cell: job => job.created ? span((Date.now() - Date.parse(job.created)) / 1000) : ""},
  ], jobs);
}

/** @type {Array<Column<Eviction>>} */
const EVICTION_COLUMNS = [
  {title: "When", cell: each => when(each.time)},
  {title: "Job", cell: each => jobLink(each.job)},
  {title: "Pods", kind: "number", cell: each => each.pods || ""},
  {title: "Work lost, all pods", kind: "number", cell: each => each.lostWork ? span(parseFloat(each.lostWork)) : ""},
  {title: "Why", kind: "prose", cell: each => each.message || ""},
];

/**
 * @param {HTMLElement} view
 * @param {Page} page
 */
function showEvictions(view, page) {
  if (!page.data.evictions) return;
  const evictions = page.data.evictions.evictions.filter(each => `${jobLabel(each.job)} ${each.message}`.includes(page.filter));
  add(view, "h2", "", evictions.length ? counted(evictions.length, "recent eviction") : "No recent evictions");
  if (evictions.length) addPagedTable(view, page, EVICTION_COLUMNS, evictions);
  add(view, "p", "muted", "These come from the cluster's events, which usually reach back one hour from when the console was started.");
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 * @param {Explanation} job
 */
function addJobFacts(view, page, job) {
  const facts = add(view, "dl");
  /** @type {(label: string, value: Content | undefined) => void} */
  const fact = (label, value) => {
    if (value === undefined || value === "") return;
    add(facts, "dt", "", label);
    add(facts, "dd", "", value);
  };
  fact("State", stateLabel(job.state));
  fact("Why", job.summary);
  fact("Queue", job.queue && queueLabel(job.queue, page.colourOf(job.queue)));
  if (job.queue && !job.statusOnly) {
    fact("Priority", job.priority || 0);
    fact("Pods", `${job.placedPods || 0} placed and ${job.waitingPods || 0} waiting; its minimum is ${job.minMember || 0}`);
  }
  fact("In line", job.line && [`${job.line.position} of ${job.line.length} in its queue.`, ...job.line.order || []].join(" "));
  fact("Next try", job.nextTry && when(job.nextTry));
  fact("Expected start", job.startBasis && `${job.expectedStart ? when(job.expectedStart) : "Not known"}. ${job.startBasis}`);
  fact("Last checkpoint", job.checkpointTime ? [when(job.checkpointTime), job.checkpointPath].filter(Boolean).join(", at ") : "None reported");
}

/**
 * @param {HTMLElement} view
 * @param {Explanation} job
 */
function addObstacles(view, job) {
  if (job.remedies) {
    add(view, "h2", "", "What would let it start");
    add(view, "ul", "", job.remedies.map(remedy => add(null, "li", "", remedy)));
  }
  if (job.limits) {
    const kinds = new Map([["CAPABILITY", "Capability of queue"], ["GUARANTEES", "Left by others' guarantees to queue"],
                           ["RESOURCE_QUOTA", "Left in ResourceQuota"]]);
    add(view, "h2", "", "Limits in its way");
    addTable(view, [
      {title: "Limit", cell: each => `${kinds.get(each.kind) || "Size of the cluster"} ${each.name || ""}`},
      {title: "Resource", cell: each => each.resource},
      {title: "Allows", kind: "number", cell: each => each.limit},
      {title: "Used", kind: "number", cell: each => each.used},
      {title: "Needed", kind: "number", cell: each => each.needed},
      {title: "Short by", kind: "number", cell: each => each.shortBy},
    ], job.limits);
  }
  if (job.misfits) {
    add(view, "h2", "", "Pods that fit no node");
    addTable(view, [
      {title: "Pods", cell: each => each.pods[0] + (each.count > 1 ? ` and ${each.count - 1} more` : "")},
      {title: "Why", kind: "prose", cell: each => each.fault || (each.ruledOut || []).map(rule => `${counted(rule.nodes, "node")}: ${rule.reason}`).join("; ")},
    ], job.misfits);
  }
  if (job.protections) {
    add(view, "h2", "", "Pods in its way that may not be evicted");
    addTable(view, [
      {title: "Job", cell: each => jobLink(each.job || {})},
      {title: "Pods", kind: "number", cell: each => each.pods},
      {title: "They are", kind: "prose", cell: each => each.reason},
      {title: "Until", cell: each => each.until ? when(each.until) : ""},
    ], job.protections);
  }
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 */
function showJob(view, page) {
  const name = {namespace: page.query.get("namespace") || "", podGroup: page.query.get("group") || ""};
  const {job, overview} = page.data;
  const label = jobLabel(job && job.job.pod ? job.job : name);
  add(view, "h2", "", label);
  if (!job) return;
  if (job.saveRequest) {
    const {time, preemptor, deadline} = job.saveRequest;
    add(view, "p", "notice", `It was asked to save its state on ${when(time)}${preemptor ? `, to make room for ${jobLabel(preemptor)}` : ""}.` +
        (deadline ? ` It is evicted once it has saved, or on ${when(deadline)}.` : ""));
  }
  addJobFacts(view, page, job);
  if (job.statusOnly) add(view, "p", "muted", `This is only what its status says: ${job.statusOnly}`);
  addObstacles(view, job);
  if (job.evictions) {
    add(view, "h2", "", "Evictions");
    addTable(view, EVICTION_COLUMNS.filter(column => column.title !== "Job"), [...job.evictions].reverse());
  }
  const pods = job.pods || [];
  if (overview && overview.nodes && pods.some(pod => pod.node)) {
    add(view, "h2", "", "Where it is");
    addMap(view, overview, {colourOf: page.colourOf, isLit: each => keyOfJob(each.name) === keyOfJob(name), onlyLit: true,
                            linkOf: rack => `#/map?${new URLSearchParams({filter: label, rack})}`});
  }
  if (pods.length === 0) return;
  add(view, "h2", "", "Pods");
  addPagedTable(view, page, [
    {title: "Pod", cell: pod => pod.name},
    {title: "State", cell: pod => pod.state},
    {title: "Node", cell: pod => pod.node || ""},
    {title: "GPUs", kind: "number", cell: pod => pod.gpus || 0},
  ], pods);
}

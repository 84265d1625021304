// The console's views of the cluster: the map and the queues.
"use strict";
/* global add, addChart, addFigures, addMap, addPagedTable, addTable, count, groupBy, jobLink, link, mapFigures, matches,
   queueLabel, racksOf, showJobs, sum */
/* exported showMap, showQueues */

/**
 * @param {HTMLElement} view
 * @param {Overview} overview
 * @param {Rack} rack
 */
function addRackTable(view, overview, rack) {
  const jobs = overview.jobs || [];
  addTable(view, [
    {title: "Node", cell: node => node.name},
    {title: "Model", cell: node => node.model || ""},
    {title: "State", cell: node => add(null, "span", node.state === "Ready" ? "" : "warning", node.state)},
    {title: "GPUs used", kind: "number", cell: node => `${node.used || 0} of ${node.gpus || 0}`},
    {title: "Reserved", kind: "number", cell: node => node.reserved || 0},
    {title: "CPUs used", kind: "number", cell: node => `${count(node.usedCpus || 0)} of ${count(node.cpus || 0)}`},
    {title: "Jobs", kind: "prose", cell: node => [...new Set((node.uses || []).map(use => use.job || 0))].filter(Boolean)
        .flatMap(number => [jobLink(jobs[number - 1].name), " "])},
  ], rack.nodes);
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 */
function showMap(view, page) {
  const {overview} = page.data;
  if (!overview) return;
  if (!overview.nodes) {
    add(view, "p", "muted", "There is no map, since there are no nodes or you may not list them.");
    showJobs(view, page);
    return;
  }
  const jobs = overview.jobs || [];
  addFigures(view, [...mapFigures(overview), ["jobs running", sum(jobs, job => job.state === "WAITING" ? 0 : 1)],
                    ["jobs waiting", sum(jobs, job => job.state === "WAITING" ? 1 : 0)]]);
  const chosen = racksOf(overview).find(rack => rack.name === page.query.get("rack"));
  if (chosen) {
    add(view, "h2", "", [`${chosen.name} `, link(page.linkWith("rack", ""), "(close)")]);
    addRackTable(view, overview, chosen);
  }
  addMap(view, overview, {colourOf: page.colourOf, isLit: page.filter ? job => matches(page, job) : undefined,
                          linkOf: rack => page.linkWith("rack", rack), chosen: chosen && chosen.name});
}

/**
 * A Kubernetes quantity, with bytes in GiB. NaN for none.
 * @param {string} resource
 * @param {string | undefined} quantity
 */
function amountOf(resource, quantity) {
  const [, digits = "", suffix = "", binary = ""] = /^([0-9.]+)([mkKMGTPE]?)(i?)$/.exec(quantity || "") || [];
  const factor = suffix === "m" ? 0.001 : (binary ? 1024 : 1000) ** (suffix ? "KMGTPE".indexOf(suffix.toUpperCase()) + 1 : 0);
  return parseFloat(digits) * factor / unitOf(resource);
}

/** @param {string} resource */
function unitOf(resource) {
  return /^(memory|ephemeral-storage|hugepages-)/.test(resource) ? 2 ** 30 : 1;
}

/**
 * From the root down. Queues whose parents are missing or form a cycle come last.
 * @param {QueueView[]} queues
 */
function treeOf(queues) {
  const children = groupBy(queues, queue => queue.parent || "");
  /** @type {Map<QueueView, number>} */
  const depths = new Map();
  /** @type {(queue: QueueView, depth: number) => void} */
  const visit = (queue, depth) => {
    if (depths.has(queue)) return;
    depths.set(queue, depth);
    for (const child of children.get(queue.name) || []) visit(child, depth + 1);
  };
  for (const queue of [...children.get("") || [], ...queues]) visit(queue, 0);
  return [...depths].map(([queue, depth]) => ({queue, depth}));
}

/**
 * @param {{used: number, share: number}} amounts
 * @param {number} scale
 * @param {string} colour
 */
function shareBar({used, share}, scale, colour) {
  const bar = add(null, "div", "bar");
  /** @type {(className: string, from: number, to: number) => HTMLElement} */
  const part = (className, from, to) => {
    const element = add(bar, "div", className);
    Object.assign(element.style, {left: `${100 * from / scale}%`, width: `${100 * (to - from) / scale}%`});
    return element;
  };
  part("", 0, used).style.background = colour;
  if (used > share) part("borrowed", share, used);
  if (share >= 0) part("share", share, share);
  return bar;
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 * @param {string} resource
 */
function addWeek(view, page, resource) {
  if (!page.data.usage) {
    if (page.errors.has("usage")) add(view, "p", "muted", `The week's usage is not shown: ${page.errors.get("usage")}`);
    return;
  }
  const {days} = page.data.usage;
  const entries = days.flatMap(({accounts}, day) => accounts.filter(each => each.resource === resource).map(each => ({...each, day})));
  const series = [...groupBy(entries, each => each.queue)].map(([name, own]) => ({
    name, colour: page.colourOf(name), values: days.map((_, day) => sum(own, each => each.day === day ? each.hours : 0) / unitOf(resource)),
  }));
  if (series.length === 0) {
    add(view, "p", "muted", `No use of ${resource} is on record for this week. Basalt writes its accounts once a minute.`);
    return;
  }
  addChart(view, {title: `Hours of ${resource} each day (UTC)`, kind: "bar", stacked: true, labels: days.map(each => each.day.slice(5)), series});
}

/**
 * @param {HTMLElement} view
 * @param {Page} page
 */
function showQueues(view, page) {
  if (!page.data.queues) return;
  const queues = page.data.queues.queues || [];
  const resources = [...new Set(queues.flatMap(queue => (queue.resources || []).map(each => each.name)))].filter(name => name !== "pods");
  const resource = page.query.get("resource") || resources.find(name => name.endsWith("/gpu")) || "cpu";
  const choices = add(view, "nav", "pages");
  choices.setAttribute("aria-label", "Resource");
  for (const name of resources) {
    const choice = choices.appendChild(link(page.linkWith("resource", name), unitOf(name) > 1 ? `${name} (GiB)` : name));
    if (name === resource) choice.setAttribute("aria-current", "true");
  }

  const week = (page.data.usage ? page.data.usage.days : []).flatMap(day => day.accounts).filter(each => each.resource === resource);
  const hours = groupBy(week, each => each.queue);
  const rows = treeOf(queues).map(({queue, depth}) => {
    const own = (queue.resources || []).find(each => each.name === resource) || {name: resource, used: "0"};
    return {queue, depth, used: amountOf(resource, own.used), share: amountOf(resource, own.share), wanted: amountOf(resource, own.wanted),
            guarantee: amountOf(resource, own.guarantee), capability: amountOf(resource, own.capability)};
  });
  const scale = rows.reduce((most, row) => Math.max(most, row.used || 0, row.share || 0), 0) || 1;
  /** @type {(amount: number) => number | string} */
  const shown = amount => Number.isNaN(amount) ? "" : amount;
  addPagedTable(view, page, [
    {title: "Queue", cell: ({queue, depth}) => {
      const label = add(null, "span", "", [...queueLabel("", page.colourOf(queue.name)), queue.jobs ? link(`#/jobs?${new URLSearchParams({filter: queue.name})}`, queue.name) : queue.name]);
      label.style.marginLeft = `${depth * 18}px`;
      const trouble = queue.fault || (queue.state === "Open" ? "" : queue.state);
      return [label, add(null, "span", "warning", trouble && ` ${trouble}`)];
    }},
    {title: "Use against share", cell: row => shareBar(row, scale, page.colourOf(row.queue.name))},
    {title: "Used", kind: "number", cell: row => shown(row.used)},
    {title: "Share", kind: "number", cell: row => shown(row.share)},
    {title: "Borrowed", kind: "number", cell: row => row.used > row.share ? add(null, "span", "warning", row.used - row.share) : ""},
    {title: "Wanted", kind: "number", cell: row => shown(row.wanted)},
    {title: "Guarantee", kind: "number", cell: row => shown(row.guarantee)},
    {title: "Capability", kind: "number", cell: row => shown(row.capability)},
    {title: "Jobs placed", kind: "number", cell: ({queue}) => queue.jobs ? `${queue.placedJobs || 0} of ${queue.jobs}` : ""},
    {title: "Hours this week", kind: "number", cell: ({queue}) => hours.has(queue.name) ? sum(hours.get(queue.name) || [], each => each.hours) / unitOf(resource) : ""},
  ], rows);
  add(view, "p", "muted", "The line marks a queue's share. The striped part beyond it is borrowed, and can be reclaimed.");
  addWeek(view, page, resource);
}

// What the console and the simulator's report are built of. Text only ever becomes text nodes, never markup.
"use strict";
/* global Chart */
/* exported add, addChart, addFigures, addTable, byId, clearCharts, count, groupBy, jobLabel, queueColours, queueLabel,
   showTip, span, sum, themeColour */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Node | null} parent
 * @param {Tag} tag
 * @param {Content} content
 */
function add(parent, tag, className = "", content = "") {
  const element = document.createElement(tag);
  if (className) element.className = className;
  if (content !== "") element.append(...(Array.isArray(content) ? content : [typeof content === "number" ? count(content) : content]));
  if (parent) parent.appendChild(element);
  return element;
}

const NUMBERS = new Intl.NumberFormat("en", {maximumFractionDigits: 1});

/** @param {number} number */
function count(number) {
  return NUMBERS.format(number);
}

/**
 * In its two largest units, as in "3h 20m".
 * @param {number} seconds
 */
function span(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const amounts = [Math.floor(whole / 86400), Math.floor(whole / 3600) % 24, Math.floor(whole / 60) % 60, whole % 60];
  const first = amounts.findIndex(Boolean);
  return amounts.map((amount, unit) => amount && unit <= first + 1 ? amount + "dhms"[unit] : "").filter(Boolean).join(" ") || "0s";
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number | undefined} valueOf
 */
function sum(items, valueOf) {
  return items.reduce((total, item) => total + (valueOf(item) || 0), 0);
}

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * A Job's PodGroup is named after it, with its UID at the end.
 * @param {JobName} name
 */
function jobLabel(name) {
  if (!name.podGroup) return "other tenants' jobs";
  const known = name.pod || name.podGroup.replace(/(?<!^podgroup)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/, "");
  return `${name.namespace}/${known}`.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");  // These would reorder the text.
}

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Neighbours in the list differ in lightness too, for readers who see few hues.
 * @param {string[]} queues
 * @returns {(queue: string) => string}
 */
function queueColours(queues) {
  const first = ["#3b82d6", "#f0a030", "#1fa37a", "#cc5fa8", "#b5c23a", "#8d72e1", "#d9552f", "#7ccbf0"];
  // `default` exists everywhere and is often unused, so it does not get the clearest colour.
  const sorted = [...new Set(queues)].sort((a, b) => Number(a === "default") - Number(b === "default") || a.localeCompare(b));
  const colours = new Map(sorted.map((queue, i) => [queue, first[i] || `hsl(${i * 137.5 % 360} 55% ${45 + i % 3 * 10}%)`]));
  const other = themeColour("other");
  return queue => colours.get(queue) || other;
}

/**
 * @param {string} name
 * @param {string} colour
 */
function queueLabel(name, colour) {
  const swatch = add(null, "i", "swatch");
  swatch.style.background = colour;
  return [swatch, name];
}

/**
 * @param {Node} parent
 * @param {Array<[string, number | string]>} figures
 */
function addFigures(parent, figures) {
  const row = add(parent, "div", "figures");
  for (const [label, value] of figures) add(row, "div", "figure", [add(null, "b", "", value), label]);
}

/**
 * @template Row
 * @param {Node} parent
 * @param {Array<Column<Row>>} columns
 * @param {Row[]} rows
 */
function addTable(parent, columns, rows) {
  const table = add(add(parent, "div", "scroll"), "table");
  const head = add(add(table, "thead"), "tr");
  for (const column of columns) add(head, "th", column.kind, column.title).scope = "col";
  const body = add(table, "tbody");
  for (const row of rows) {
    const line = add(body, "tr");
    for (const column of columns) add(line, "td", column.kind, column.cell(row));
  }
}

/** @type {Chart[]} */
const charts = [];

function clearCharts() {
  for (const chart of charts.splice(0)) chart.destroy();
}

/**
 * @param {Node} parent Must be in the document, since the chart takes its size.
 * @param {{title: string, kind: "bar" | "line", labels: string[], series: Series[], stacked: boolean}} chart
 */
function addChart(parent, {title, kind, labels, series, stacked}) {
  const section = add(parent, "section");
  add(section, "h2", "", title);
  const canvas = add(add(section, "div", "chart"), "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  Chart.defaults.color = themeColour("muted");
  Chart.defaults.borderColor = themeColour("line");
  const datasets = series.map(({name, colour, values}, i) => ({
    label: name, data: values, backgroundColor: colour, borderColor: colour, borderWidth: stacked ? 0 : 2, pointRadius: 0,
    fill: stacked && (i === 0 ? "origin" : "-1"),
  }));
  charts.push(new Chart(canvas, {
    type: kind,
    data: {labels, datasets},
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: {mode: "index", intersect: false},
      plugins: {legend: {display: series.length <= 12, position: "bottom", labels: {boxWidth: 12}}},
      scales: {x: {stacked, grid: {display: false}, ticks: {maxTicksLimit: 8, autoSkipPadding: 24, maxRotation: 0}}, y: {stacked, beginAtZero: true}},
    },
  }));
}

/**
 * @param {MouseEvent} event
 * @param {string} text Empty to hide it.
 */
function showTip(event, text) {
  const tip = byId("tip");
  tip.hidden = !text;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${event.clientY + (event.clientY > innerHeight / 2 ? -tip.offsetHeight - 14 : 18)}px`;
}

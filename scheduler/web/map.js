// The map of racks, nodes and GPUs. Each rack is one canvas, since 40,000 GPUs are too many for elements.
"use strict";
/* global add, count, groupBy, jobLabel, queueLabel, showTip, sum, themeColour */
/* exported addMap, mapFigures, racksOf */

const CELLS = 8;  // The width of a node, whatever its number of GPUs.

/**
 * Nodes without GPUs are shown only if there are no others. Those that are in no rack are shown in batches.
 * @param {Overview} overview
 * @returns {Rack[]}
 */
function racksOf(overview) {
  const all = overview.nodes || [];
  const nodes = all.some(node => node.gpus) ? all.filter(node => node.gpus) : all;
  const size = nodes.length > 512 ? 32 : 16;
  const loose = nodes.filter(node => !node.rack);
  const racks = [...groupBy(nodes.filter(node => node.rack), node => node.rack || "")].map(([name, members]) => ({name, nodes: members}));
  for (let i = 0; i < loose.length; i += size) {
    racks.push({name: `Nodes ${i + 1}–${Math.min(i + size, loose.length)}`, nodes: loose.slice(i, i + size)});
  }
  return racks;
}

/**
 * @param {Overview} overview
 * @returns {Array<[string, number]>}
 */
function mapFigures(overview) {
  const nodes = overview.nodes || [];
  if (!nodes.some(node => node.gpus)) return [["CPUs", sum(nodes, node => node.cpus)], ["used", sum(nodes, node => node.usedCpus)]];
  return [["GPUs", sum(nodes, node => node.gpus)], ["used", sum(nodes, node => node.used)], ["free", sum(nodes, node => node.free)],
          ["of those, stranded", sum(nodes, node => node.stranded)], ["reserved", sum(nodes, node => node.reserved)],
          ["cordoned", sum(nodes, node => node.unavailable)]];
}

/**
 * The parts of a node's bar, as fractions of it. What is reserved lies over what is stopping.
 * @param {NodeView} node
 * @returns {Array<{use: Use, from: number, to: number}>}
 */
function segmentsOf(node) {
  const uses = node.uses || [];
  const cpuPerPod = (node.usedCpus || 0) / (node.cpus || 1) / (sum(uses, use => use.state === "RESERVED" ? 0 : use.pods) || 1);
  const ends = {RUNNING: 0, STOPPING: 0, RESERVED: 0};
  const segments = [];
  for (const state of /** @type {const} */ (["RUNNING", "STOPPING", "RESERVED"])) {
    ends[state] = ends.RUNNING;
    for (const use of uses.filter(each => (each.state || "RUNNING") === state)) {
      const from = ends[state];
      ends[state] = Math.min(1, from + (node.gpus ? (use.gpus || 0) / node.gpus : (use.pods || 0) * cpuPerPod));
      if (ends[state] > from) segments.push({use, from, to: ends[state]});
    }
  }
  return segments;
}

class MapPainter {
  /**
   * @param {Overview} overview
   * @param {MapOptions} options
   * @param {number} nodes How many are shown.
   */
  constructor(overview, options, nodes) {
    this.jobs = overview.jobs || [];
    this.options = options;
    this.lit = options.isLit ? this.jobs.map(options.isLit) : null;
    this.cell = nodes <= 32 ? 24 : nodes <= 128 ? 15 : nodes <= 1000 ? 9 : 4;
    this.gap = this.cell >= 15 ? 2 : this.cell >= 9 ? 1 : 0;
    this.label = this.cell >= 15 ? 84 : 0;
    this.rows = this.cell > 4 ? 16 : 8;
    this.row = this.cell + Math.max(1, this.gap);
    this.bar = CELLS * this.cell;
    this.column = this.label + this.bar + Math.max(3, this.cell / 2);
    this.theme = Object.fromEntries(["free", "cordoned", "card", "muted"].map(name => [name, themeColour(name)]));
  }

  /** @param {Use} use */
  jobOf(use) {
    return use.job ? this.jobs[use.job - 1] : undefined;
  }

  /** @param {Use} use */
  isLit(use) {
    return !this.lit || this.lit[(use.job || 0) - 1];
  }

  /**
   * @param {Node} parent
   * @param {NodeView[]} nodes
   */
  addCanvas(parent, nodes) {
    const canvas = add(parent, "canvas");
    const width = (Math.ceil(nodes.length / this.rows) - 1) * this.column + this.label + this.bar;
    const height = Math.min(nodes.length, this.rows) * this.row;
    Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    nodes.forEach((node, i) => this.paintNode(pen, node, Math.floor(i / this.rows) * this.column + this.label, i % this.rows * this.row));
    canvas.addEventListener("pointermove", event => {
      const node = nodes[Math.floor(event.offsetX / this.column) * this.rows + Math.floor(event.offsetY / this.row)];
      showTip(event, node ? this.describe(node) : "");
    });
    canvas.addEventListener("pointerleave", event => showTip(event, ""));
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {NodeView} node
   * @param {number} x
   * @param {number} y
   */
  paintNode(pen, node, x, y) {
    const {bar, cell, theme} = this;
    if (this.label) {
      pen.fillStyle = theme.muted;
      pen.fillText(node.name.length > 12 ? `…${node.name.slice(-11)}` : node.name, x - this.label, y + cell / 2, this.label - 6);
    }
    pen.fillStyle = theme.free;
    pen.fillRect(x, y, bar, cell);
    const isCordoned = node.state && node.state !== "Ready";
    for (const {use, from, to} of segmentsOf(node)) {
      const job = this.jobOf(use);
      pen.fillStyle = this.options.colourOf(job && job.queue || "");
      pen.globalAlpha = (this.isLit(use) ? 1 : 0.16) * (use.state === "STOPPING" ? 0.45 : 1);
      if (use.state === "RESERVED") this.hatch(pen, x + from * bar, y, (to - from) * bar);
      else pen.fillRect(x + from * bar, y, (to - from) * bar, cell);
    }
    pen.globalAlpha = 1;
    const gpus = node.gpus || 0;
    for (let gpu = 1; this.gap && gpu < gpus && gpus <= 16; ++gpu) pen.clearRect(x + Math.round(gpu * bar / gpus) - this.gap / 2, y, this.gap, cell);
    pen.fillStyle = theme.cordoned;
    if (isCordoned) pen.fillRect(x, y + cell / 2 - Math.ceil(cell / 16), bar, 2 * Math.ceil(cell / 16));
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  hatch(pen, x, y, width) {
    pen.save();
    pen.beginPath();
    pen.rect(x, y, width, this.cell);
    pen.clip();
    pen.beginPath();
    for (let from = x - this.cell; from < x + width; from += this.gap ? 6 : 4) {
      pen.moveTo(from, y + this.cell);
      pen.lineTo(from + this.cell, y);
    }
    pen.strokeStyle = pen.fillStyle;
    pen.lineWidth = this.gap ? 2 : 1;
    pen.stroke();
    pen.restore();
  }

  /** @param {NodeView} node */
  describe(node) {
    const load = node.gpus ? `${node.used || 0} of ${node.gpus} GPUs used` : `${count(node.usedCpus || 0)} of ${node.cpus} CPUs used`;
    const lines = segmentsOf(node).map(({use}) => {
      const job = this.jobOf(use);
      const state = use.state && use.state !== "RUNNING" ? `, ${use.state.toLowerCase()}` : "";
      return `${job ? `${jobLabel(job.name)} (${job.queue})` : "Other pods"}: ${node.gpus ? `${use.gpus} GPUs` : `${use.pods} pods`}${state}`;
    });
    return [[node.name, node.model, node.state].filter(Boolean).join(" · "), load, ...lines].join("\n");
  }
}

/**
 * @param {Node} parent
 * @param {Overview} overview
 * @param {(queue: string) => string} colourOf
 */
function addLegend(parent, overview, colourOf) {
  const legend = add(parent, "div", "legend");
  const queues = [...new Set((overview.jobs || []).map(job => job.queue || ""))].filter(Boolean).sort();
  for (const queue of queues.slice(0, 24)) add(legend, "span", "", queueLabel(queue, colourOf(queue)));
  if (queues.length > 24) add(legend, "span", "muted", `and ${queues.length - 24} more queues`);
  add(legend, "span", "muted", queueLabel("Other pods", themeColour("other")));
  add(legend, "span", "muted", queueLabel("Free", themeColour("free")));
  add(legend, "span", "muted", [add(null, "i", "swatch reserved"), "Reserved"]);
  add(legend, "span", "muted", [add(null, "i", "swatch cordoned"), "Cordoned or not ready"]);
}

/**
 * @param {Node} parent
 * @param {Overview} overview
 * @param {MapOptions} options
 */
function addMap(parent, overview, options) {
  let racks = racksOf(overview);
  if (options.onlyLit && options.isLit) {
    const lit = (overview.jobs || []).map(options.isLit);
    racks = racks.filter(rack => rack.nodes.some(node => (node.uses || []).some(use => lit[(use.job || 0) - 1])));
  }
  const painter = new MapPainter(overview, options, sum(racks, rack => rack.nodes.length));
  addLegend(parent, overview, options.colourOf);
  const floor = add(parent, "div", painter.label ? "racks" : "racks dense");
  for (const {name, nodes} of racks) {
    const gpus = sum(nodes, node => node.gpus);
    const free = gpus ? sum(nodes, node => node.free) : Math.floor(sum(nodes, node => (node.cpus || 0) - (node.usedCpus || 0)));
    const card = add(floor, options.linkOf ? "a" : "div", "rack");
    if (options.linkOf) card.setAttribute("href", options.linkOf(name));
    if (name === options.chosen) card.setAttribute("aria-current", "true");
    card.setAttribute("aria-label", `${name}: ${nodes.length} nodes, ${free} ${gpus ? "GPUs" : "CPUs"} free`);
    add(card, "div", "", [add(null, "b", "", name), add(null, "span", "muted", painter.label ? `${free} free` : "")]).title = name;
    painter.addCanvas(card, nodes);
  }
}

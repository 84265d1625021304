// The report's timeline: a row for each node and for each job.
"use strict";
/* global add, byId, groupBy, showTip, span */
/* exported Timeline */

const MOST_TIMELINE_ROWS = 200;

/** @typedef {Interval & {all: Interval[], lane: number}} Bar */

class Timeline {
  /**
   * @param {Run} run
   * @param {number} length Of the longest run, so that confs can be compared by switching.
   * @param {(queue: string) => string} colourOf
   */
  constructor(run, length, colourOf) {
    this.run = run;
    this.length = length;
    this.colourOf = colourOf;
    /** @type {WeakMap<EventTarget, string>} */
    this.hints = new WeakMap();
  }

  /**
   * @param {string[]} nodes
   * @param {Interval[]} all
   */
  draw(nodes, all) {
    const jobs = this.run.jobs.map((job, index) => ({...job, index})).filter(job => `${job.name} ${job.queue}`.includes(byId("job").value));
    const shown = new Set(jobs.map(job => job.index));
    const intervals = all.filter(interval => shown.has(interval.job));
    const byNode = groupBy(intervals, interval => interval.node);
    const byJob = groupBy(intervals, interval => interval.job);

    const frame = byId("timeline");
    const middle = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
    const scrolled = [scrollY, frame.scrollTop];
    frame.replaceChildren();
    frame.onpointerover = event => this.point(event);
    frame.onpointerleave = event => this.point(event);
    const sheet = add(frame, "div");
    sheet.style.width = `${100 * 2 ** Number(byId("zoom").value)}%`;
    this.addRows(sheet, "Nodes", nodes.filter(node => node.includes(byId("node").value)),
                 node => this.addIntervals(this.addTrack(sheet, node), byNode.get(node) || [], true));
    this.addRows(sheet, "Jobs", jobs, job => {
      const track = this.addTrack(sheet, job.name);
      const end = job.end_seconds === null ? this.run.length_seconds || this.length : job.end_seconds;
      const first = job.wait_seconds === null ? "never started" : `first started after ${span(job.wait_seconds)}`;
      if (job.arrival_seconds <= end) {
        this.hints.set(this.addBar(track, "wait", job.arrival_seconds, end), `${job.name} arrived at ${span(job.arrival_seconds)} and ${first}\n${job.why_waiting}`);
      }
      this.addIntervals(track, byJob.get(job.index) || [], false);
    });
    frame.scrollLeft = middle * frame.scrollWidth - frame.clientWidth / 2;
    scrollTo(0, scrolled[0]);
    frame.scrollTop = scrolled[1];
  }

  /**
   * @template Item
   * @param {HTMLElement} sheet
   * @param {string} title
   * @param {Item[]} items
   * @param {(item: Item) => void} addItem
   */
  addRows(sheet, title, items, addItem) {
    add(sheet, "h2", "", title);
    const least = this.length * 80 / Math.max(sheet.offsetWidth - 200, 160);
    const step = [1, 5, 15, 30, 60, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].find(each => each >= least) || 86400 * Math.ceil(least / 86400);
    const axis = this.addTrack(sheet, "", "row axis");
    for (let time = 0; time + least * 0.7 < this.length; time += step) add(axis, "div", "tick", span(time)).style.left = `${100 * time / this.length}%`;
    items.slice(0, MOST_TIMELINE_ROWS).forEach(addItem);
    if (items.length > MOST_TIMELINE_ROWS) add(sheet, "p", "note", `These are the first ${MOST_TIMELINE_ROWS} of ${items.length}. Filter by name for the rest.`);
    if (items.length === 0) add(sheet, "p", "note", "No name matches.");
  }

  /**
   * @param {HTMLElement} sheet
   * @param {string} name
   */
  addTrack(sheet, name, className = "row") {
    const row = add(sheet, "div", className);
    add(row, "div", "label", name).title = name;
    return add(row, "div", "track");
  }

  /**
   * @param {HTMLElement} track
   * @param {string} className
   * @param {number} from
   * @param {number} to
   */
  addBar(track, className, from, to, top = 0, height = 18) {
    const bar = add(track, "div", className);
    Object.assign(bar.style, {left: `${100 * from / this.length}%`, width: `${100 * (to - from) / this.length}%`, top: `${top}px`, height: `${height}px`});
    return bar;
  }

  /**
   * Pods of one job that come and go together are drawn as one bar.
   * @param {HTMLElement} track
   * @param {Interval[]} intervals
   * @param {boolean} named
   */
  addIntervals(track, intervals, named) {
    const alike = groupBy(intervals, each => [each.job, each.from, each.to, each.lost, each.why].join());
    const bars = [...alike.values()].map(all => ({...all[0], all, lane: 0})).sort((a, b) => a.from - b.from || b.to - a.to);
    /** @type {number[]} */
    const ends = [];
    for (const bar of bars) {
      const free = ends.findIndex(end => end <= bar.from);
      bar.lane = free < 0 ? ends.length : free;
      ends[bar.lane] = bar.to;
    }
    const height = Math.max(3, Math.min(18, Math.floor(144 / ends.length)));
    track.style.height = `${height * ends.length}px`;
    for (const bar of bars) {
      const job = this.run.jobs[bar.job];
      // When nothing ever ends, the run has no length to draw.
      const element = this.addBar(track, "interval", bar.from, this.run.length_seconds ? bar.to : this.length, bar.lane * height, height);
      element.style.background = this.colourOf(job.queue);
      element.dataset.job = `${bar.job}`;
      if (named && height >= 16) add(element, "span", "name", job.name.replace(/^default\//, "") + (bar.all.length > 1 ? ` ×${bar.all.length}` : ""));
      this.hints.set(element, this.describe(job, bar));
    }
    for (const bar of bars.filter(each => each.why !== null)) {
      this.addBar(track, "lost evicted", Math.max(bar.from, bar.to - bar.lost), bar.to, bar.lane * height, height);
    }
  }

  /**
   * @param {SimulatedJob} job
   * @param {Bar} bar
   */
  describe(job, bar) {
    const nodes = [...new Set(bar.all.map(interval => interval.node))];
    return `${job.name} (queue ${job.queue}, priority ${job.priority})\n` +
        `${bar.all.length > 1 ? `${bar.all.length} pods` : bar.pod} on ${nodes.length > 3 ? `${nodes.length} nodes` : nodes.join(", ")}\n` +
        `from ${span(bar.from)} to ${span(bar.to)}` + (bar.why === null ? "" : `\nEvicted ${bar.why}; lost ${span(bar.lost)} of work`);
  }

  /** @param {PointerEvent} event */
  point(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const {job} = target.dataset;
    for (const bar of document.querySelectorAll(".lit")) bar.classList.remove("lit");
    if (job) for (const bar of document.querySelectorAll(`[data-job="${job}"]`)) bar.classList.add("lit");
    byId("timeline").classList.toggle("dim", Boolean(job));
    showTip(event, this.hints.get(target) || "");
  }
}

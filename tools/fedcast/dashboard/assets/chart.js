// One metric by round. Pointing reads a value, a click chooses its round, and a drag zooms.
import { linearTicks, logTicks, scale, tickLabel } from "./axis.js";
import { html, svg } from "./dom.js";
import { count, exact } from "./format.js";
import { go } from "./place.js";

const WIDTH = 340, HEIGHT = 150, RIGHT = WIDTH - 8, TOP = 10, BOTTOM = HEIGHT - 24, DIGIT_WIDTH = 7;
const MOST_DOTS = 60, LEAST_DRAG = 6;

const drawn = new Map(); // By the chart's name: its lines, its span of rounds, and where that begins.
const [readout, band] = [".readout", ".band"].map((selector) => document.querySelector(selector));
let dragStart;

const label = (x, y, anchor, text) => svg("text", { x, y, class: "faint", "text-anchor": anchor }, text);

// A value that cannot be drawn leaves a gap; "h0" makes a dot of a point between two gaps.
function line({ tone, points }, x, y, isDrawn) {
  const steps = points.map(([round, value], i) => !isDrawn(value) ? "" :
    `${i > 0 && isDrawn(points[i - 1][1]) ? "L" : "M"}${x(round).toFixed(1)} ${y(value).toFixed(1)}h0`);
  const gaps = points.filter(([, value]) => value === null).map(([round]) => `M${x(round).toFixed(1)} ${BOTTOM + 3}v5`);
  const dots = (points.length <= MOST_DOTS ? points : points.slice(-1)).filter(([, value]) => isDrawn(value));
  return svg("g", { class: tone }, svg("path", { d: steps.join("") }),
    gaps.length > 0 && svg("path", { class: "gaps", d: gaps.join("") }),
    dots.map(([round, value]) => svg("circle", { cx: x(round), cy: y(value), r: 2.2 })));
}

function roundLabels([first, last], x) {
  const width = DIGIT_WIDTH * (count(last).length + 2), roundsPerLabel = ((last - first) * width) / (x(last) - x(first) || 1);
  const ticks = linearTicks(first, last, Math.max(1, roundsPerLabel));
  return (ticks.length ? ticks : [first]).map((round) =>
    label(Math.min(x(round), WIDTH - (DIGIT_WIDTH * count(round).length) / 2), HEIGHT - 3, "middle", count(round)));
}

// `lines` have `points` as [round, value]. `span` is the first and last round, for all charts alike.
export function chart(name, lines, span, { isLog, chosenRound }) {
  const isDrawn = (value) => value !== null && (!isLog || value > 0);
  const values = lines.flatMap(({ points }) => points.map(([, value]) => value).filter(isDrawn));
  const low = Math.min(...values), high = Math.max(...values), bend = isLog ? Math.log10 : (value) => value;
  const ticks = values.length ? (isLog ? logTicks : linearTicks)(low, high) : [];
  const left = 8 + DIGIT_WIDTH * Math.max(5, ...ticks.map((tick) => tickLabel(tick).length));
  const x = scale(...span, left, RIGHT), height = scale(bend(low), bend(high), BOTTOM, TOP), y = (value) => height(bend(value));
  drawn.set(name, { lines, span, left });
  return svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${name} by round`, "data-name": name },
    svg("g", { class: "levels" }, ticks.map((tick) => [
      svg("line", { x1: left, x2: RIGHT, y1: y(tick), y2: y(tick) }),
      label(left - 6, y(tick) + 4, "end", tickLabel(tick)),
    ])),
    svg("g", {}, roundLabels(span, x)),
    lines.map((each) => line(each, x, y, isDrawn)),
    chosenRound >= span[0] && chosenRound <= span[1] &&
      svg("line", { class: "chosen", x1: x(chosenRound), x2: x(chosenRound), y1: TOP, y2: BOTTOM }));
}

function roundAt(element, clientX) {
  const { span, left } = drawn.get(element.dataset.name), box = element.getBoundingClientRect();
  const round = scale(left, RIGHT, ...span)(((clientX - box.left) * WIDTH) / box.width);
  return Math.max(span[0], Math.min(span[1], round));
}

// Of each line, the nearest point; or where several are as near, the outlier, so that a thin spike can be read.
function nearestPoints(element, { clientX }) {
  const round = roundAt(element, clientX), reach = Math.abs(roundAt(element, clientX + 3) - roundAt(element, clientX - 3)) / 2;
  return drawn.get(element.dataset.name).lines.map(({ points, ...rest }) => {
    const nearest = points.reduce((best, each) => (Math.abs(each[0] - round) < Math.abs(best[0] - round) ? each : best));
    const near = points.filter(([each, value]) => Math.abs(each - round) <= reach && value !== null).sort((a, b) => a[1] - b[1]);
    const isAbove = near.length > 2 && near.at(-1)[1] - near[near.length >> 1][1] >= near[near.length >> 1][1] - near[0][1];
    return { ...rest, point: near.length > 2 ? near.at(isAbove ? -1 : 0) : nearest };
  });
}

function place(element, { left, top, width, height }) {
  const pixels = (size) => (size === undefined ? "" : `${size}px`);
  Object.assign(element.style, { left: pixels(left), top: pixels(top), width: pixels(width), height: pixels(height) });
}

function showReadout(element, event) {
  readout.replaceChildren(...nearestPoints(element, event).map(({ label: run, tone, point: [round, value] }) =>
    html("div", { class: tone }, run && html("span", { class: "toned" }, `${run} `), `round ${count(round)}: `,
      html("b", {}, value === null ? "missing or not finite" : exact(value)))));
  const room = document.documentElement.clientWidth - readout.offsetWidth - 4;
  place(readout, { left: Math.max(0, Math.min(event.clientX + 12, room)), top: event.clientY - readout.offsetHeight - 8 });
}

function stopPointing() {
  dragStart = undefined;
  readout.hidden = band.hidden = true;
}

addEventListener("pointerdown", ({ target, clientX, button }) => {
  const element = target.closest(".chart");
  dragStart = element && button === 0 ? { element, clientX } : undefined;
});

addEventListener("pointermove", (event) => {
  const element = dragStart?.element ?? event.target.closest?.(".chart");
  readout.hidden = !element;
  if (element) showReadout(element, event);
  if (!dragStart) return;
  const { top, height } = element.getBoundingClientRect();
  band.hidden = false;
  place(band, { top, height, left: Math.min(dragStart.clientX, event.clientX), width: Math.abs(event.clientX - dragStart.clientX) });
});

addEventListener("pointerup", (event) => {
  if (!dragStart) return;
  const { element, clientX } = dragStart;
  const [from, to] = [clientX, event.clientX].map((x) => Math.round(roundAt(element, x))).sort((a, b) => a - b);
  stopPointing();
  go(Math.abs(event.clientX - clientX) >= LEAST_DRAG && from < to ? { from, to } : { round: nearestPoints(element, event)[0].point[0] });
});

for (const event of ["pointercancel", "scroll", "hashchange"]) addEventListener(event, stopPointing);

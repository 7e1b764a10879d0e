// One metric by round.
import { html, svg } from "./dom.js";
import { count, number } from "./format.js";

const WIDTH = 340, HEIGHT = 140, LEFT = 56, RIGHT = WIDTH - 6, TOP = 12, BOTTOM = HEIGHT - 22;
const MOST_DOTS = 60;

// Halving first keeps the widest range of doubles finite.
const scale = (low, high, from, to) => (x) =>
  from + (to - from) * (high / 2 > low / 2 ? (x / 2 - low / 2) / (high / 2 - low / 2) : 0.5);

const tick = (x, y, anchor, text) => svg("text", { x, y, class: "faint", "text-anchor": anchor }, text);

// `span` has the rounds of the whole run, so that all of its charts share an axis.
function plot(span, rounds, values) {
  const finite = values.filter((value) => value !== null);
  if (finite.length === 0) return [];
  const low = Math.min(...finite), high = Math.max(...finite);
  const x = scale(span[0], span.at(-1), LEFT, RIGHT), y = scale(low, high, BOTTOM, TOP);
  // A value that is not finite leaves a gap; "h0" makes a dot of a point between two gaps.
  const steps = values.map((value, i) => value === null ? "" :
    `${i > 0 && values[i - 1] !== null ? "L" : "M"}${x(rounds[i]).toFixed(1)} ${y(value).toFixed(1)}h0`);
  return [
    ...[...new Set([low, low / 2 + high / 2, high])].flatMap((level) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level) }),
      tick(LEFT - 6, y(level) + 4, "end", number(level, 3)),
    ]),
    svg("path", { d: steps.join("") }),
    ...values.map((value, i) => rounds !== span && rounds.length <= MOST_DOTS && value !== null &&
      svg("circle", { cx: x(rounds[i]), cy: y(value), r: 2 })),
    values.at(-1) !== null && svg("circle", { cx: x(rounds.at(-1)), cy: y(values.at(-1)), r: 3.5 }),
  ];
}

export function chart(rounds, { name, values, rounds: own }) {
  return html("figure", {},
    html("figcaption", {}, html("span", { class: "text" }, name), html("b", {}, number(values.at(-1)))),
    svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${name} by round` },
      plot(rounds, own ?? rounds, values),
      tick(LEFT, HEIGHT - 4, "start", `round ${count(rounds[0])}`),
      rounds.length > 1 && tick(RIGHT, HEIGHT - 4, "end", count(rounds.at(-1)))));
}

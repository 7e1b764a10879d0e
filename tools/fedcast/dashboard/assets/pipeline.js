// The stages as boxes, and the topics between them as arrows.
import { svg } from "./dom.js";
import { brief, plural } from "./format.js";

const WIDTH = 1080, BOX = 140, END = 70, HEIGHT = 76, DROP = 124;
const ROW = ["context", "fanout", "map", "collect"];
const GAP = (WIDTH - 2 - ROW.length * BOX - 2 * END) / (ROW.length + 1);

const left = (i) => 1 + END + GAP + i * (BOX + GAP);
const label = (x, y, text, kind = "faint") => svg("text", { x, y, class: kind }, text);
const lag = (stage) => (stage.lag ? `lag ${brief(stage.lag)}` : "");

// `path` ends at the tip (x, y), heading `angle` degrees clockwise from the right.
function arrow(path, x, y, angle, isFlowing) {
  return [
    svg("path", { d: path, class: isFlowing ? "flowing" : "" }),
    svg("path", { d: "M0 0l-8-4v8z", class: "head", transform: `translate(${x} ${y}) rotate(${angle})` }),
  ];
}

function link(x, y, stage, isFlowing) {
  return svg("g", {}, arrow(`M${x - GAP} ${y}h${GAP - 6}`, x, y, 0, isFlowing),
    label(x - GAP / 2, y - 9, stage.topic), label(x - GAP / 2, y + 18, lag(stage)));
}

function end(x, y, name) {
  return svg("g", { class: "end" },
    svg("rect", { x, y: y - 17, width: END, height: 34, rx: 17, class: "box" }),
    label(x + END / 2, y + 4, name, ""));
}

function progress(x, y, stage) {
  const bar = { x: x + 14, y: y + HEIGHT - 13, height: 4, rx: 2 }, width = BOX - 28;
  return [
    label(x + BOX / 2, y + 55, `${brief(stage.done)} of ${brief(stage.total)} ${stage.unit}`),
    svg("rect", { ...bar, width, class: "track" }),
    svg("rect", { ...bar, width: (width * stage.done) / stage.total, class: "fill" }),
  ];
}

function box(x, y, stage, isMissed) {
  const staff = stage.workers === 0 ? "no worker" : plural(stage.workers, "worker");
  const tone = stage.workers > 0 ? "running" : stage.workers === 0 && isMissed ? "bad" : "";
  const nameY = y + (stage.total ? 22 : 34) + (stage.workers === null ? 8 : 0);
  return svg("g", { class: tone, "data-stage": stage.stage },
    svg("rect", { x, y, width: BOX, height: HEIGHT, rx: 9, class: "box" }),
    label(x + BOX / 2, nameY, stage.stage, "name"),
    stage.workers !== null && label(x + BOX / 2, nameY + 17, staff, "staff"),
    stage.total ? progress(x, y, stage) : []);
}

function selectBranch(x, top, stage, isFlowing) {
  const from = top + HEIGHT, to = top + DROP, middle = (from + to) / 2 + 4;
  const down = x + BOX / 2 - 14, up = x + BOX / 2 + 14;
  return svg("g", {},
    arrow(`M${down} ${from}V${to - 6}`, down, to, 90, isFlowing),
    arrow(`M${up} ${to}V${from + 6}`, up, from, -90, isFlowing),
    label(down - 34, middle, stage.topic), label(down - 34, middle + 14, lag(stage)),
    label(up + 26, middle, "slices"));
}

function nextRound(top, isFlowing) {
  const from = left(ROW.length - 1) + BOX / 2, to = left(0) + BOX / 2;
  return svg("g", {},
    arrow(`M${from} ${top}v-14q0-8-8-8H${to + 8}q-8 0-8 8v8`, to, top, 90, isFlowing),
    label((from + to) / 2, top - 28, "next round"));
}

// `missed(name)` says whether a run is waiting for that stage's workers.
export function pipeline(stages, { hasRounds, isFlowing, missed }) {
  const byName = Object.fromEntries(stages.map((stage) => [stage.stage, stage]));
  const top = hasRounds ? 40 : 2, middle = top + HEIGHT / 2, mapX = left(ROW.indexOf("map"));
  const height = top + HEIGHT + 2 + (byName.select ? DROP : 0);
  return svg("svg", { class: "pipeline", viewBox: `0 0 ${WIDTH} ${height}`, role: "group", "aria-label": "The pipeline" },
    end(1, middle, "submit"),
    ROW.flatMap((name, i) => [
      link(left(i), middle, byName[name], isFlowing),
      box(left(i), top, byName[name], missed(name)),
    ]),
    link(left(ROW.length), middle, { topic: "output" }, isFlowing),
    end(left(ROW.length), middle, "results"),
    byName.select && [
      selectBranch(mapX, top, byName.select, isFlowing && byName.select.workers > 0),
      box(mapX, top + DROP, byName.select, missed("select")),
    ],
    hasRounds && nextRound(top, isFlowing));
}

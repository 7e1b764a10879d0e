// Scales, and ticks at round numbers whose labels are true and all different.

// Halving first keeps the widest range of doubles finite.
export const scale = (low, high, from, to) => (x) =>
  from + (to - from) * (high / 2 > low / 2 ? (x / 2 - low / 2) / (high / 2 - low / 2) : 0.5);

// The multiples of 1, 2 or 5 times a power of ten: at least two between `low` and `high`, if there is room.
export function linearTicks(low, high, leastStep = 0) {
  const rough = Math.max((high / 2 - low / 2) / 2.5, leastStep), power = Math.floor(Math.log10(rough));
  if (!(rough > 1e-300 && rough > Math.max(-low, high) * 1e-14)) return [...new Set([low, high])];
  const factor = [1, 2, 5, 10].find((each) => Number(`${each}e${power}`) >= rough), step = Number(`${factor}e${power}`);
  const first = Math.floor(low / step);
  const ticks = Array.from({ length: 8 }, (_, i) => Number(`${(first + i) * factor}e${power}`));
  return ticks.filter((tick) => tick >= low && tick <= high);
}

export function logTicks(low, high) {
  const first = Math.ceil(Math.log10(low)), last = Math.floor(Math.log10(high));
  const stride = Math.max(1, Math.ceil((last - first + 1) / 5)), ticks = [];
  if (last > first) for (let power = first; power <= last; power += stride) ticks.push(Number(`1e${power}`));
  else for (const power of [first - 1, first]) ticks.push(...[1, 2, 5].map((factor) => Number(`${factor}e${power}`)));
  const within = ticks.filter((tick) => tick >= low && tick <= high);
  return within.length >= 2 ? within : linearTicks(low, high);
}

export function tickLabel(x) {
  const plain = String(x), short = x.toExponential().replace("+", "");
  return plain.length > 7 && short.length < plain.length ? short : plain;
}

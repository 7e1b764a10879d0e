const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => (n === null ? "–" : n.toLocaleString("en"));
export const brief = (n) => (n === null ? "–" : compact.format(n));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const date = (ms) =>
  new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

// Six digits, but a whole part is never rounded.
export function number(x) {
  if (x !== 0 && (Math.abs(x) > Number.MAX_SAFE_INTEGER || Math.abs(x) < 1e-4))
    return Number(x.toPrecision(6)).toExponential();
  return Math.abs(x) >= 1e5 ? x.toFixed(0) : String(Number(x.toPrecision(6)));
}

// Past 2^53 an integer's last digits are lost, which the exponent shows.
export const exact = (x) => (Math.abs(x) > Number.MAX_SAFE_INTEGER ? x.toExponential() : String(x));

export function duration(ms) {
  if (ms === null) return "–";
  const minutes = Math.floor(ms / 60000);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  if (minutes > 0) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  return `${(ms / 1000).toFixed(1)} s`;
}

export function bytes(n) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), units.length - 1);
  return `${Number((n / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

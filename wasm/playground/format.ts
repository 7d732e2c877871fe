/** 75 is "1:15", and 3675 is "1:01:15". */
export function clock(seconds: number): string {
  const whole = Math.max(0, Math.ceil(seconds));
  const two = (n: number) => String(n).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}:${two(whole % 60)}` : `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${two(whole % 60)}`;
}

const round = (n: number) => String(Number(n.toFixed(n < 10 ? 2 : 1)));

export function cores(millicores: number): string {
  return round(millicores / 1000);
}

/** Words a number of bytes in the unit that suits `scale`. */
export function bytes(n: number, scale = n): { amount: string; unit: string } {
  return scale >= 2 ** 31 ? { amount: round(n / 2 ** 30), unit: "Gi" } : { amount: String(Math.round(n / 2 ** 20)), unit: "Mi" };
}

export const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`;
}

/** Drops the default namespace from NAMESPACE/NAME. */
export function podName(pod: string): string {
  return pod.replace(/^default\//, "");
}

/** Quotes a word for the shell. */
export function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}

/** Splits a node's name into what may be cut short and the end that tells it from its like, less what all names end in. */
export function nameParts(name: string, commonEnd = ""): [string, string] {
  if (name.length <= 14) return [name, ""];
  const own = name.slice(0, name.length - commonEnd.length).replace(/^([^.]*\d)\.[a-z].*/, "$1") || name;
  return [own.slice(0, -8), own.slice(-8) + (own === name ? "" : "…")];
}

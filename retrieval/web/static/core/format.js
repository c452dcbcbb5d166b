// Numbers, dates, paths and colours as the reader sees them.

const COLOURS = [
  "#ffd23f",
  "#4cc9f0",
  "#ff8fab",
  "#80ed99",
  "#ff9f45",
  "#c8a2ff",
  "#5eead4",
  "#d9b38c",
  "#c7e34a",
  "#c4cbd6",
];

// Dates are those of the camera's clock. Reading and writing them as UTC leaves them as they are.
const MONTH = new Intl.DateTimeFormat("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeZone: "UTC" });

export function colour(position) {
  return COLOURS[position % COLOURS.length];
}

export function counted(number, singular, plural = `${singular}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? singular : plural}`;
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

export function byteSize(bytes) {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  if (bytes < 1e9) return `${(bytes / 1e6).toFixed(1)} MB`;
  return `${(bytes / 1e9).toFixed(1)} GB`;
}

export function dimensions(photo) {
  return `${photo.width} × ${photo.height}`;
}

/** `month` is as in "2024-06", or null. */
export function monthName(month) {
  return month ? MONTH.format(new Date(`${month}-01`)) : "Undated";
}

export function dateAndTime({ taken, time }) {
  if (!taken) return "No date";
  const day = DAY.format(new Date(taken));
  return time ? `${day}, ${time.slice(0, "hh:mm".length)}` : day;
}

/** The last part of a file's or a folder's path. An uploaded image has no path. */
export function baseName(path) {
  return path ? (path.split(/[\\/]/).findLast(Boolean) ?? path) : "Your image";
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

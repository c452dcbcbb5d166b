// Hands lists of paths and files to the user.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { openSheet, toast } from "./messages.js";

/** A name with a line break, or with bytes that are no text, would read as another file's. */
function fitsOnALine(path) {
  return path.isWellFormed() && !/[\r\n]/.test(path);
}

function pathList(paths, verb) {
  const listed = paths.filter(fitsOnALine);
  const leftOut = paths.length - listed.length;
  const warning = leftOut
    ? ` ${counted(leftOut, "name")} cannot be written as a line of text.`
    : "";
  return {
    text: listed.map((path) => `${path}\n`).join(""),
    message: `${verb} ${counted(listed.length, "path")}.${warning}`,
  };
}

export async function copyPaths(paths) {
  const { text, message } = pathList(paths, "Copied");
  try {
    await navigator.clipboard.writeText(text.slice(0, -1));
    toast(message);
  } catch {
    // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
    const field = h("textarea", { readonly: true, rows: 8, "aria-label": "Paths" }, text);
    openSheet("Copy these paths", field);
    field.select();
  }
}

export function download(address, name = "") {
  h("a", { href: address, download: name }).click();
}

export function downloadPaths(paths, name) {
  const { text, message } = pathList(paths, "Saved");
  download(URL.createObjectURL(new Blob([text], { type: "text/plain" })), name);
  toast(message);
}

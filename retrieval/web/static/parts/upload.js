// Sends an image from outside, and searches by it unless the user has moved on.

import { linkToSearch } from "../core/address.js";
import { upload } from "../core/api.js";
import { button, byId, fill, h } from "../core/dom.js";
import { reportError, toast } from "../core/messages.js";
import { go } from "../core/navigation.js";

const bar = byId("upload");
let sending;

export function cancelUpload() {
  sending?.abort();
  bar.hidden = true;
}

export async function searchByFile(file, largestBytes) {
  cancelUpload();
  if (file.size > largestBytes) {
    toast(`That file is larger than the limit of ${largestBytes / 2 ** 20} MB.`);
    return;
  }
  sending = new AbortController();
  const { signal } = sending;
  const progress = h("progress.grow", { "aria-label": "Upload", value: 0 });
  fill(bar, h("span.name", {}, `Sending ${file.name}`), progress, button("Cancel", cancelUpload));
  bar.hidden = false;
  try {
    const id = await upload(file, (share) => progress.setAttribute("value", share), signal);
    go(linkToSearch({ image: id }));
  } catch (error) {
    if (signal.aborted) return;
    cancelUpload();
    reportError(error);
  }
}

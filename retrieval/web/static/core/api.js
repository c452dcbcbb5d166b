// Talks to the server.

const KEY_PREFIX = "#key=";
// One proxy may serve several galleries, each under its own path.
const STORAGE_KEY = `key of ${location.pathname}`;
const IDS_A_REQUEST = 500;
const NO_ANSWER = "The gallery's server does not answer. Is lookalike serve still running?";

// The server hands over the key once, in exchange for the token. See guard.py.
if (location.hash.startsWith(KEY_PREFIX)) {
  localStorage.setItem(STORAGE_KEY, location.hash.slice(KEY_PREFIX.length));
  history.replaceState(null, "", location.pathname + location.search);
}

export function apiAddress(route, parameters = {}) {
  const query = new URLSearchParams(parameters);
  query.set("key", localStorage.getItem(STORAGE_KEY));
  return `api/${route}?${query}`;
}

function refusal(status, body) {
  const error = new Error(body?.error ?? `The server answered with status ${status}.`);
  error.status = status;
  return error;
}

async function request(address, options) {
  let response;
  try {
    response = await fetch(address, options);
  } catch (error) {
    throw options.signal?.aborted ? error : new Error(NO_ANSWER);
  }
  if (response.ok) return response.json();
  throw refusal(response.status, await response.json().catch(() => null));
}

export function get(route, parameters, signal) {
  return request(apiAddress(route, parameters), { signal });
}

/** With `keepalive`, a small request is completed even if the tab is closed. */
export function post(route, body, { keepalive = false } = {}) {
  return request(apiAddress(route), { method: "POST", body: JSON.stringify(body), keepalive });
}

export function remove(route, parameters) {
  return request(apiAddress(route, parameters), { method: "DELETE" });
}

/** Resolves to the upload's id. XMLHttpRequest reports progress, which fetch does not. */
export function upload(file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    transfer.open("POST", apiAddress("uploads"));
    transfer.responseType = "json";
    transfer.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    transfer.onerror = () => reject(new Error(NO_ANSWER));
    transfer.onabort = () => reject(signal.reason);
    transfer.onload = () => {
      if (transfer.status === 200) resolve(transfer.response.id);
      else reject(refusal(transfer.status, transfer.response));
    };
    signal.addEventListener("abort", () => transfer.abort());
    transfer.send(file);
  });
}

/** Path, size and date by id. Of a picture's files, one that passes the filters is named. */
export async function photosById(ids, filters = [], signal = undefined) {
  const photos = new Map();
  for (let start = 0; start < ids.length; start += IDS_A_REQUEST) {
    const batch = ids.slice(start, start + IDS_A_REQUEST);
    for (const photo of await get("photos", [...filters, ["ids", batch.join()]], signal)) {
      photos.set(photo.id, photo);
    }
  }
  return photos;
}

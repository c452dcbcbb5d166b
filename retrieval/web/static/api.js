if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname + location.search);
}
export const key = localStorage.getItem("key");

export async function api(path, parameters = {}, options = {}) {
  let response;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams(parameters)}&key=${key}`, options);
  } catch {
    throw new Error("The gallery's server does not answer. Is lookalike serve still running?");
  }
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.error ?? `The server answered with status ${response.status}.`);
  return body;
}

/** Size, date and path by id, for anything that has an id. */
export async function factsOf(items) {
  const photos = items.length ? await api("photos", { ids: items.map((item) => item.id).join() }) : [];
  return new Map(photos.map((photo) => [photo.id, photo]));
}

// The address holds the whole state, so that reloading, bookmarks and the back button all work.

export const FILTERS = ["folder", "since", "until", "label"];
export const CRITERIA = ["image", "box", "text", "concept", "like", "unlike"];

export const state = () => new URLSearchParams(location.search);
export const only = (names) => new URLSearchParams([...state()].filter(([name]) => names.includes(name)));

/** A link to `base` with changes. An empty value removes a name; a list gives it several values. */
export function link(changes, base = only([...CRITERIA, ...FILTERS])) {
  const next = new URLSearchParams(base);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  return `/?${next}`;
}

export const newSearch = (criteria) => link(criteria, only(FILTERS));

export function go(address) {
  history.replaceState({ ...history.state, scroll: scrollY }, "");
  history.pushState({ inside: true }, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

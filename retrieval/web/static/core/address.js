// What is shown follows from the address alone, so reloading, bookmarks and Back all work.

/** Parameters that open something on top of a view, and leave the view as it is. */
const OVERLAYS = ["photo", "file", "why"];

let filterNames = [];

/** The server says which filters there are. */
export function setFilterNames(names) {
  filterNames = names;
}

export function parameters() {
  return new URLSearchParams(location.search);
}

/** A copy with changes. An empty value removes a name, and a list gives it several values. */
export function changed(base, changes) {
  const result = new URLSearchParams(base);
  for (const [name, values] of Object.entries(changes)) {
    result.delete(name);
    for (const value of [values].flat().filter(Boolean)) {
      result.append(name, value);
    }
  }
  return result;
}

export function only(base, names) {
  return new URLSearchParams([...base].filter(([name]) => names.includes(name)));
}

export function filtersIn(base) {
  return only(base, filterNames);
}

export function viewParameters() {
  return new URLSearchParams([...parameters()].filter(([name]) => !OVERLAYS.includes(name)));
}

/** An address that holds nothing but `values`. */
export function linkTo(values) {
  return `./?${changed("", values)}`;
}

/** The address of the present view, with changes. */
export function linkWith(changes) {
  return `./?${changed(viewParameters(), changes)}`;
}

/** A new search keeps the filters, and nothing else. */
export function linkToSearch(criteria) {
  return `./?${changed(filtersIn(parameters()), criteria)}`;
}

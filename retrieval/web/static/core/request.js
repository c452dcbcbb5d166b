// Works out what the address asks of the collection.

import { changed, filtersIn, only, viewParameters } from "./address.js";
import { get } from "./api.js";

const NOTHING_TYPED = { terms: [], words: "", readings: {} };

/**
 * `typed` is the server's reading of the search field, `q`: the terms that it recognised, such as
 * a date or a place, and the words that are left. `criteria` and `filters` include those terms.
 */
export async function readRequest(info, signal) {
  const address = viewParameters();
  const text = address.get("q");
  const typed = text ? await get("understand", { q: text }, signal) : NOTHING_TYPED;
  const merged = changed(address, Object.assign({}, ...typed.terms.map((term) => term.values)));
  return { typed, criteria: only(merged, info.criteria), filters: filtersIn(merged) };
}

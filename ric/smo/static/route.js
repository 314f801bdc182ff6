// What the user has chosen. It lives in the address's fragment, so that it survives a reload and Back undoes it.

const fragment = () => new URLSearchParams(location.hash.slice(1));

/** The keys that select one row, with their tables. At most one of them is set. */
const SELECTORS = { ue: "ues", cell: "cells", slice: "slices" };

export const chosen = (key) => fragment().get(key);

export function chosenNumber(key) {
  const number = Number.parseFloat(chosen(key));
  return Number.isFinite(number) ? number : null;
}

/** Changes some choices. One that is null is forgotten. */
export function choose(changes) {
  const parts = fragment();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) parts.delete(key);
    else parts.set(key, value);
  }
  location.hash = parts;
}

/** The UE, cell or slice that is being inspected, as its table and its id. */
export function selection() {
  const key = Object.keys(SELECTORS).find((key) => chosenNumber(key) !== null);
  return key ? { table: SELECTORS[key], id: chosenNumber(key) } : null;
}

/** The choices that select a row, or with no arguments nothing. */
export function selecting(table, id) {
  const keys = Object.entries(SELECTORS).map(([key, its]) => [key, its === table ? id : null]);
  return { ...Object.fromEntries(keys), at: null, report: null };
}

export const isSelectable = (table) => Object.values(SELECTORS).includes(table);

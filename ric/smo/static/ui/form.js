// Fields made from a JSON Schema. Whoever gets the values judges them, so a field only turns text into JSON.
import { titleOf, unitOf } from "../words.js";
import { button, h, note, setPhrase, setText, withCode } from "./dom.js";

let fieldsMade = 0;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * `follow(values)` tells the fields what is in force. One that the user has edited keeps its text, and says that this
 * is not in force; all the others show the new values. `menus` gives choices for fields by their names.
 */
export function schemaFields(schema, { leaveOut = [], menus = {} } = {}) {
  const names = Object.keys(schema.properties ?? {}).filter((name) => !leaveOut.includes(name));
  const fields = names.map((name) => {
    const property = resolved(schema.properties[name], schema);
    const isRequired = Boolean(schema.required?.includes?.(name));
    return field(name, menus[name] ? { ...property, enum: menus[name] } : property, isRequired);
  });
  const valuesOf = (some) => Object.fromEntries(some.map(({ name, read }) => [name, read()]));
  return Object.assign(h("div", { class: "fields" }, ...fields.map(({ root }) => root)), {
    follow: (values) => fields.forEach((one) => one.follow(values)),
    values: () => valuesOf(fields),
    changes: () => valuesOf(fields.filter((one) => one.isEdited())),
    markApplied: (applied) => fields.forEach((one) => one.markApplied(applied)),
    markRefused: (refused) => fields.forEach((one) => one.markRefused(refused)),
  });
}

/** With its reference looked up, and its alternatives folded into `types` and `enum`. */
function resolved(property, schema) {
  const lookUp = (part) => ({ ...schema.$defs?.[String(part?.$ref).replace("#/$defs/", "")], ...part });
  const own = lookUp(property);
  const options = [own.anyOf ?? own].flat().map(lookUp);
  const choices = options.map((option) => (option.type === "null" ? [null] : (option.enum ?? constantOf(option))));
  return {
    ...own,
    types: options.flatMap(({ type }) => type),
    enum: choices.length && choices.every(Array.isArray) ? choices.flat() : undefined,
  };
}

const constantOf = (option) => ("const" in option ? [option.const] : undefined);

function field(name, property, isRequired) {
  const { input, read, write } = inputFor(property);
  input.id = `field-${(fieldsMade += 1)}`;
  input.required = isRequired && input.type !== "checkbox";
  const unit = unitOf(name);
  const label = h("label", { for: input.id }, unit ? `${titleOf(name)}, ${unit}` : titleOf(name));
  const help = setPhrase(note(), [withCode(String(property.description ?? "")), " ", { text: name, style: "code" }]);
  help.id = `${input.id}-help`;
  input.setAttribute("aria-describedby", help.id);
  const status = h("span");
  const draft = h("p", { class: "draft", hidden: "" }, status, " ", button("Undo", undo, "link"));
  let inForce; // Undefined in a form that changes nothing which exists.
  let isTouched = false;
  let refused;

  const isEdited = () => isTouched && !same(read(), inForce);

  function showDraft() {
    const isRefused = isEdited() && refused !== undefined && same(read(), refused);
    draft.hidden = inForce === undefined || !isEdited();
    draft.classList.toggle("bad", isRefused);
    input.setAttribute("aria-invalid", isRefused);
    if (!draft.hidden) setText(status, `${isRefused ? "Refused" : "Not applied yet"}. In force: ${wordsFor(inForce)}.`);
  }

  function undo() {
    isTouched = false;
    write(inForce);
    showDraft();
    input.focus();
  }

  function follow(values) {
    inForce = Object.hasOwn(values, name) ? values[name] : (property.default ?? null);
    isTouched = isEdited();
    if (!isTouched && !same(read(), inForce)) write(inForce);
    showDraft();
  }

  function markRefused(values) {
    refused = Object.hasOwn(values, name) ? values[name] : undefined;
    showDraft();
  }

  /** From now on the field follows what is in force, which a rollback may already have changed. */
  function markApplied(values) {
    if (Object.hasOwn(values, name) && same(read(), values[name])) isTouched = false;
  }

  input.oninput = () => {
    isTouched = true;
    showDraft();
  };
  if ("default" in property) write(property.default);
  const root = h("div", { class: "field" }, label, input, help, draft);
  return { root, name, read, isEdited, follow, markApplied, markRefused };
}

function wordsFor(value) {
  if (value === null) return "none";
  return typeof value === "string" ? value : JSON.stringify(value);
}

function inputFor({ types, enum: choices }) {
  if (choices) {
    const input = h("select", {}, ...choices.map((choice) => h("option", {}, wordsFor(choice))));
    const write = (value) => (input.selectedIndex = choices.findIndex((choice) => same(choice, value)));
    return { input, write, read: () => choices[input.selectedIndex] };
  }
  if (same(types, ["boolean"])) {
    const input = h("input", { type: "checkbox" });
    return { input, write: (value) => (input.checked = value), read: () => input.checked };
  }
  const input = h("input", { autocomplete: "off", placeholder: types.includes("null") ? "none" : "" });
  const isText = types.includes("string");
  function read() {
    if (input.value === "" && types.includes("null")) return null;
    return isText ? input.value : parsed(input.value);
  }
  return { input, read, write: (value) => (input.value = value === null ? "" : wordsFor(value)) };
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

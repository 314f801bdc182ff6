// A1 policies, with their status and an editor.
import { call, get, path } from "../api.js";
import { choose, chosen } from "../route.js";
import { loops, network } from "../state.js";
import { confirmed } from "../ui/confirm.js";
import { button, card, h, menu, note, row, setText } from "../ui/dom.js";
import { feedback, form, Mistake } from "../ui/feedback.js";
import { table } from "../ui/table.js";

const TYPES = "/A1-P/v2/policytypes";
const STEERING = "ORAN_TrafficSteeringPreference_2.0.0";
const ABOUT = "A policy tells xApps what the operator wants, such as to keep some UEs off a cell. It comes over A1.";
const REASONS = {
  SCOPE_NOT_APPLICABLE: "Its scope matches nothing in the network.",
  STATEMENT_NOT_APPLICABLE: "What it asks for cannot be done.",
  OTHER_REASON: "No xApp enforces it.",
};
const ENFORCED = { text: "enforced", style: "chip good", tip: "An xApp that is not in shadow follows it." };
const NOT_ENFORCED = { text: "not enforced", style: "chip warn" };

const keyOf = ({ type, id }) => `${type}/${id}`;
const urlOf = ({ type, id }) => TYPES + path`/${type}/policies/${id}`;
const typeTitle = (type) => (type === STEERING ? "Traffic steering" : type);

function whyNot({ enforced, reason, hint }) {
  if (enforced) return "–";
  return [hint || (REASONS[reason] ?? ""), " ", { text: reason, style: "faint" }];
}

const COLUMNS = [
  { title: "Id", phrase: (policy) => ({ text: policy.id, go: { policy: keyOf(policy) } }) },
  { title: "Type", phrase: ({ type }) => ({ text: typeTitle(type), tip: type }) },
  { title: "Status", phrase: ({ enforced }) => (enforced ? ENFORCED : NOT_ENFORCED) },
  { title: "Why not", phrase: whyNot },
];

export function policiesView() {
  const list = table("Policies", { empty: "There is no policy yet." });
  const noTypes = note("No xApp has declared a type of policy, so none can be made.");
  const create = button("New policy", () => choose({ policy: null }));
  const editor = policyEditor();
  const main = card(row(h("h2", { class: "grow" }, "Policies"), create), note(ABOUT), list, noTypes);

  async function refresh() {
    const [types, policies] = await Promise.all([get(TYPES), get("/api/policies")]);
    const edited = policies.find((policy) => keyOf(policy) === chosen("policy"));
    list.show(COLUMNS, policies, keyOf, chosen("policy"));
    noTypes.hidden = types.length > 0;
    create.hidden = !edited;
    editor.root.hidden = !types.length;
    if (types.length) await editor.show(types, edited);
  }
  noTypes.hidden = true;
  create.hidden = true;
  editor.root.hidden = true;
  return { main, side: editor.root, update() {}, refresh };
}

function policyEditor() {
  const title = h("h2");
  const type = menu("Type", () => loops.view.hurry());
  const id = h("input", { id: "policy-id", required: "", autocomplete: "off" });
  const body = h("textarea", { rows: 18, "aria-label": "Policy as JSON", spellcheck: "false", oninput: showDraft });
  const draft = h(
    "p",
    { class: "draft" },
    "Not saved yet. ",
    button("Undo", () => fill(inForce), "link"),
  );
  const schema = h("pre", { tabindex: 0 });
  const outcome = feedback();
  const submit = h("button", { class: "primary" });
  const deleter = button("Delete", remove, "danger");
  type.id = "policy-type";
  const field = (name, input) => h("div", { class: "field" }, h("label", { for: input.id }, name), input);
  const root = form(
    save,
    "card side",
    title,
    h("div", { class: "fields" }, field("Type", type), field("Id", id)),
    body,
    draft,
    outcome,
    row(submit, h("span", { class: "grow" }), deleter),
    h("details", {}, h("summary", {}, "The type's schema"), schema),
  );
  let edited = null; // The policy that exists, or undefined for a new one.
  let inForce = ""; // Its text, or for a new one the example.
  let schemaOf = null;

  function showDraft() {
    draft.hidden = !edited || isSameJson(body.value, inForce);
  }

  function fill(text) {
    body.value = text;
    showDraft();
  }

  function save() {
    const policy = { type: type.value, id: id.value };
    const text = body.value;
    const isNew = !edited;
    async function send() {
      const onlyIfNew = isNew ? { "If-None-Match": "*" } : {};
      await call("PUT", `${urlOf(policy)}?by=dashboard`, parsed(text), { headers: onlyIfNew }).catch((error) => {
        if (error.status === 412)
          error.message = `a policy with the id “${policy.id}” exists. Choose it in the list to change it, or give another id.`;
        throw error;
      });
      choose({ policy: keyOf(policy) });
      return isNew ? "Created." : "Saved.";
    }
    outcome.attempt(send, async () => isSameJson(text, JSON.stringify(await get(urlOf(policy)))));
  }

  async function remove() {
    const policy = edited;
    if (!(await confirmed(`Delete the policy “${policy.id}”?`, "The xApps stop following it at once.", "Delete")))
      return;
    outcome.attempt(async () => {
      await call("DELETE", `${urlOf(policy)}?by=dashboard`);
      choose({ policy: null });
      return "Deleted.";
    });
  }

  async function show(types, policy) {
    type.offer(
      types.map((one) => [one, typeTitle(one)]),
      policy?.type,
    );
    const isOther = edited === null || (edited && keyOf(edited)) !== (policy && keyOf(policy));
    const isUntouched = isSameJson(body.value, inForce);
    if (isOther && !outcome.classList.contains("good")) outcome.clear();
    if (isOther) id.value = policy?.id ?? "";
    edited = policy;
    const before = inForce;
    inForce = JSON.stringify(policy?.body ?? exampleOf(type.value), null, 2);
    if (isOther || (isUntouched && inForce !== before)) fill(inForce);
    showDraft();
    setText(title, policy ? `The policy “${policy.id}”` : "A new policy");
    setText(submit, policy ? "Save" : "Create");
    type.disabled = Boolean(policy);
    id.disabled = Boolean(policy);
    deleter.hidden = !policy;
    const wanted = type.value;
    if (schemaOf !== wanted)
      setText(schema, JSON.stringify((await get(TYPES + path`/${wanted}`)).policySchema, null, 2));
    schemaOf = wanted;
  }
  return { root, show };
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Mistake(`the policy is not JSON. ${error.message}`);
  }
}

/** Whatever their spaces and the order of their keys. */
function isSameJson(a, b) {
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(byKey)) : value;
  const byKey = ([first], [second]) => (first < second ? -1 : 1);
  try {
    return JSON.stringify(JSON.parse(a), sorted) === JSON.stringify(JSON.parse(b), sorted);
  } catch {
    return false;
  }
}

function exampleOf(type) {
  if (type !== STEERING) return {};
  const plmnId = { mcc: "001", mnc: "01" };
  const resource = { preference: "AVOID", cellIdList: [{ plmnId, cId: { ncI: network()?.cells[0] ?? 1 } }] };
  return { scope: { sliceId: { sst: 1, plmnId } }, tspResources: [resource] };
}

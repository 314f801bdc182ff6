// Asks before something that cannot be undone.
import { button, h } from "./dom.js";

/** Resolves to whether the user chose `verb`. Escape declines, and so does Enter, since Cancel has the focus. */
export function confirmed(question, consequence, verb) {
  const cancel = button("Cancel", () => dialog.close());
  const agree = button(verb, () => dialog.close(verb), "danger solid");
  const dialog = h(
    "dialog",
    { "aria-label": question },
    h("h2", {}, question),
    h("p", {}, consequence),
    h("div", { class: "row end" }, cancel, agree),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    };
  });
}

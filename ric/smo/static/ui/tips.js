// Explains whatever has a `data-tip`, beside it, when it is pointed at, tapped or reached with Tab.
import { h, setText } from "./dom.js";

const MARGIN_PX = 8;

export function startTips() {
  const tip = h("div", { class: "tip", role: "tooltip", popover: "manual" });
  document.body.append(tip);

  const hide = () => tip.togglePopover(false);

  function show({ target }) {
    const owner = target.closest?.("[data-tip]");
    hide();
    if (!owner) return;
    setText(tip, owner.dataset.tip);
    tip.showPopover(); // Above any dialog.
    const { left, top, bottom } = owner.getBoundingClientRect();
    const fitsBelow = bottom + tip.offsetHeight + 2 * MARGIN_PX < innerHeight;
    tip.style.left = `${Math.max(Math.min(left, innerWidth - tip.offsetWidth - MARGIN_PX), MARGIN_PX)}px`;
    tip.style.top = `${fitsBelow ? bottom + MARGIN_PX : top - tip.offsetHeight - MARGIN_PX}px`;
  }
  addEventListener("pointerover", show);
  addEventListener("focusin", show);
  addEventListener("hashchange", hide);
  addEventListener("keydown", ({ key }) => key === "Escape" && hide());
}

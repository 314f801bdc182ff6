// What happened in a run, and what xApps asked of the network.
import { timeBar } from "../charts/timebar.js";
import { controlFeed, untilZoomEnds } from "../history.js";
import { controlList } from "../panels/controls.js";
import { eventOf, momentLink } from "../phrases.js";
import { hasKpis, loops, network, state } from "../state.js";
import { card, h, menu, note, row } from "../ui/dom.js";
import { table } from "../ui/table.js";
import { titleOf, wallClock } from "../words.js";

const MOST_CONTROLS = 500;
const COLUMNS = [
  { title: "Time", phrase: ({ time_s }) => momentLink(time_s, hasKpis() ? { view: "KPIs" } : {}) },
  { title: "Event", phrase: eventOf },
  { title: "By", phrase: ({ by }) => by },
  { title: "Wall clock", phrase: ({ wall_time }) => ({ text: wallClock(wall_time), style: "unbroken" }) },
];

export function eventsView() {
  const bar = timeBar({ hint: "" });
  const events = table("Events", { pageSize: 15, empty: "Nothing has happened in this run." });
  const kinds = menu("Kind of control", () => {
    controls.clear();
    loops.view.hurry();
  });
  const controls = controlList("Controls", { pageSize: 10 });
  const sent = controlFeed(MOST_CONTROLS);

  function update() {
    bar.update();
    events.show(COLUMNS, state.events.toReversed(), ({ number }) => number);
    kinds.offer([["", "All kinds"], ...Object.keys(network().controls).map((control) => [control, titleOf(control)])]);
  }

  async function refresh() {
    controls.show(await sent.refresh({ control: kinds.value || null, ...untilZoomEnds() }));
  }

  const about = note("Faults, restarts, and changes to xApps and policies in this run, whoever made them.");
  const reach = note(`The latest ${MOST_CONTROLS}, up to the end of the chosen stretch of time.`);
  return {
    main: card(h("h2", {}, "Events"), about, events),
    side: h(
      "div",
      { class: "side stack" },
      bar.root,
      card(row(h("h2", { class: "grow" }, "Controls"), kinds), reach, controls),
    ),
    update,
    refresh,
    isAvailable: () => Boolean(network()),
  };
}

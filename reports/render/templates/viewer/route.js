// Shows what the address names, so that links and the Back button work:
// #task=NAME&repeat=1&arm=NAME&attempt=2&baseline-attempt=1&call=5&show=work

const BASELINE = document.body.dataset.baseline;
const RUN_TITLE = document.title;
const overview = document.getElementById("overview");
const chooser = document.getElementById("arm");
const ARMS = [...(chooser?.options ?? [])].map((option) => option.value);
const ATTEMPT_KEYS = ["baseline-attempt", "attempt"];
const CALL_KEYS = ["baseline-call", "call"];
let shownView = overview;

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (parts) => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
const having = (root, selector, key, value) => [...root.querySelectorAll(selector)].find((each) => each.dataset[key] === value);

// The present view, changed, without the spot in it that was jumped to.
function changed(changes) {
  const { call, "baseline-call": baselineCall, show, ...view } = place();
  return address({ ...view, ...changes });
}

function markChoice(links, chosen) {
  for (const link of links) link.ariaCurrent = link.dataset.choice === chosen ? "true" : null;
}

// Shows one arm's attempt: the one that the address names, or else the one that counts.
function showAttempt(pair, arm, key) {
  const head = having(pair, ".heads > *", "arm", arm);
  const attempt = having(head, "[data-attempt]", "attempt", place()[key]) ? place()[key] : head.dataset.opening;
  for (const part of pair.querySelectorAll("[data-attempt]")) {
    if (part.closest("[data-arm]").dataset.arm === arm) part.hidden = part.dataset.attempt !== attempt;
  }
  const choices = head.querySelectorAll("[data-choice]");
  for (const link of choices) link.href = changed({ [key]: link.dataset.choice });
  markChoice(choices, attempt);
  const shown = (card) => card?.querySelector("[data-attempt]:not([hidden])");
  const transcript = shown(having(pair, ".transcript", "arm", arm));
  return { arm, attempt, transcript, passed: shown(head)?.dataset.outcome === "pass" };
}

// Previous and Next follow the task table, as the reader has sorted it.
function linkNeighbours(pair) {
  const row = taskLink(pair).closest("tr");
  for (const [name, neighbour] of [["previous", row.previousElementSibling], ["next", row.nextElementSibling]]) {
    const link = having(pair, "[data-go]", "go", name);
    link.hidden = !neighbour;
    if (neighbour) link.href = neighbour.querySelector("a").hash;
  }
  having(pair, "[data-go]", "go", "overview").href = address({ arm: place().arm });
  for (const link of pair.querySelectorAll("[data-show]")) link.href = changed({ show: link.dataset.show });
}

const taskLink = (pair) => having(overview, "[data-arm]:not([hidden]) [data-pair], #overview > table [data-pair]", "pair", pair.id);

function showPair(pair) {
  const sides = [BASELINE, ...(chooser ? [chooser.value] : [])].map((arm, side) => showAttempt(pair, arm, ATTEMPT_KEYS[side]));
  const steps = lineUp(sides.map((side) => side.transcript));
  const box = pair.querySelector(".calls");
  if (box) explainCalls(box, steps, sides, (call, side) => changed({ [CALL_KEYS[side]]: call.number }));
  linkNeighbours(pair);
  return steps;
}

// Brings a call and its counterpart into view, with the end of the turn before, whose output the call paid for.
function jump(pair, steps) {
  for (const old of pair.querySelectorAll(".chosen")) old.classList.remove("chosen");
  const side = CALL_KEYS.findIndex((key) => place()[key]);
  const step = side >= 0 && steps.find(({ calls }) => calls[side]?.number === place()[CALL_KEYS[side]]);
  if (step) {
    for (const { element } of step.calls.filter(Boolean)) {
      element.closest("article").classList.add("chosen");
      element.closest(".turns").scrollTop = element.offsetTop - 150;
    }
    step.calls[side].element.closest(".transcript").scrollIntoView();
    step.calls[side].element.focus({ preventScroll: true });
  }
  const section = having(pair, "[data-section]", "section", place().show);
  section?.scrollIntoView();
  section?.focus({ preventScroll: true });
}

function route() {
  const { task, repeat = "1", arm } = place();
  if (chooser) chooser.value = ARMS.includes(arm) ? arm : ARMS[0];
  const pair = [...document.querySelectorAll(".pair")].find(({ dataset }) => dataset.task === task && dataset.repeat === repeat);
  const [view, before] = [pair ?? overview, shownView];
  before.hidden = true;
  view.hidden = false;
  shownView = view;
  for (const part of view.querySelectorAll("[data-arm]")) part.hidden = ![BASELINE, chooser?.value].includes(part.dataset.arm);
  markChoice(overview.querySelectorAll("[data-choice]"), chooser?.value);
  document.getElementById("lost").hidden = !task || Boolean(pair);
  document.getElementById("home").href = address({ arm });
  document.title = pair ? `${task} · ${RUN_TITLE}` : RUN_TITLE;

  const steps = pair && showPair(pair);
  if (view !== before) {
    scrollTo(0, 0);
    // Back in the overview, the reader goes on from the task that they left.
    if (pair) pair.querySelector("h1").focus({ preventScroll: true });
    else if (!task) taskLink(before).focus();
  }
  if (pair) jump(pair, steps);
}

chooser?.addEventListener("change", () => (location.hash = changed({ arm: chooser.value, attempt: null })));
addEventListener("hashchange", route);
// A link to the present address fires no hashchange, but should still jump.
addEventListener("click", ({ target }) => {
  if (target.closest("a")?.getAttribute("href") === location.hash) setTimeout(route);
});
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth && shownView !== overview) showPair(shownView);
  drawnWidth = innerWidth;
});
route();

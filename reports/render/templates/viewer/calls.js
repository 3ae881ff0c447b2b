// Explains a pair call by call: a chart, and the calls that made the difference.

const MOST_LISTED = 5;
const TOKEN_KINDS = ["uncached input", "cache read", "cache write", "output"];
const SMALLEST = 0.00005;

const dollars = (value) =>
  Number.isNaN(value) ? "unknown" : `$${value.toLocaleString("en", { minimumFractionDigits: 4, maximumFractionDigits: 4 })}`;
const moreOrLess = (value) => (Math.abs(value) < SMALLEST ? "the same" : `${dollars(Math.abs(value))} ${value > 0 ? "more" : "less"}`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function chartPanels(steps) {
  const cost = "simulated" in document.body.dataset ? "Simulated cost" : "Cost";
  const series = (value) => [0, 1].map((side) => steps.map(({ calls }) => (calls[side] ? value(calls[side], side) : NaN)));
  const totals = [0, 0];
  const money = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 5 }).format;
  const tokens = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
  return [
    { title: `${cost} so far`, height: 130, tick: money, series: series((call, side) => (totals[side] += call.cost)) },
    { title: `${cost} of each call`, height: 130, tick: money, series: series((call) => call.cost), bars: true },
    { title: "Tokens in the prompt", height: 95, tick: tokens, series: series((call) => call.prompt) },
  ];
}

function whyItDiffers({ calls: [theirs, ours] }, arms) {
  if (!theirs || !ours) return `Only ${arms[ours ? 1 : 0]} made this ${(ours ?? theirs).purpose} call.`;
  const changes = TOKEN_KINDS.map((kind, at) => [kind, ours.tokens[at] - theirs.tokens[at]])
    .filter(([, change]) => change)
    .map(([kind, change]) => `${Math.abs(change).toLocaleString("en")} ${change > 0 ? "more" : "fewer"} ${kind}`);
  return changes.length ? `Tokens: ${changes.join(", ")}.` : "";
}

function differenceList(steps, listed, sides, linkTo) {
  const arms = sides.map((side) => side.arm);
  const marks = sides.filter((side) => !side.passed).map((side) => element("span", { className: "mark" }, `${side.arm} did not pass`));
  const items = listed.map((step) => {
    const tone = marks.length ? "" : step.difference > 0 ? "more" : "less";
    const amount = element("b", { className: tone }, moreOrLess(step.difference));
    const links = step.calls.flatMap((call, side) =>
      call ? [" ", element("a", { href: linkTo(call, side) }, `${arms[side]} call ${call.number}`)] : [],
    );
    return element("li", {}, amount, ...links, element("p", { className: "quiet" }, whyItDiffers(step, arms)));
  });
  const differences = steps.map((step) => step.difference);
  const rest = sum(steps.filter((step) => !listed.includes(step)).map((step) => step.difference));
  let closing = `The other calls: ${moreOrLess(rest)}. These two attempts in all: ${moreOrLess(sum(differences))}.`;
  if (!listed.length) closing = "No call differs in cost.";
  if (Number.isNaN(rest)) closing = "The cost of some calls is unknown, so they cannot be compared.";
  const heading = element("h3", {}, element("b", {}, "The calls that made the difference"), " ", ...marks);
  return element("div", { className: "card culprits" }, heading, element("ol", {}, ...items), element("p", {}, closing));
}

// `sides` has each arm's name, its attempt if any, and whether that passed. `linkTo` gives the address of a call.
function explainCalls(box, steps, sides, linkTo) {
  box.replaceChildren();
  if (!steps.length) return;
  const arms = sides.map((side) => side.arm);
  const paired = sides.filter((side) => side.attempt).length === 2;
  const listed = steps
    .filter((step) => paired && Math.abs(step.difference) >= SMALLEST)
    .sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference))
    .slice(0, MOST_LISTED);
  const keys = sides.map(({ arm, attempt }, side) =>
    attempt ? element("span", { className: `key ${SIDES[side]}` }, `${arm}, attempt ${attempt}`) : "",
  );
  const caption = element("figcaption", {}, ...keys);
  const figure = element("figure", { className: "card" }, caption);
  box.append(element("h2", {}, "Cost, call by call"), figure, paired ? differenceList(steps, listed, sides, linkTo) : "");

  // The axis has the numbers of the side that made more calls.
  const made = [0, 1].map((side) => steps.filter((step) => step.calls[side]).length);
  const longer = made[1] > made[0] ? 1 : 0;
  const columns = steps.map((step) => {
    const side = step.calls[longer] ? longer : 1 - longer;
    const lines = step.calls.map((call, at) => call && `${arms[at]} call ${call.number}, ${call.purpose}: ${dollars(call.cost)}`);
    const [label, tooltip] = [step.calls[longer]?.number ?? "", lines.filter(Boolean).join("\n")];
    return { label, tooltip, href: linkTo(step.calls[side], side), marked: listed.includes(step) };
  });
  const description = `The cost and prompt size of each call of ${arms.join(" and ")}. The transcripts give each figure.`;
  figure.append(drawChart(chartPanels(steps), columns, Math.max(caption.clientWidth, 240), description));
}

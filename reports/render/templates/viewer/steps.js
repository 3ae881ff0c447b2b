// Lines up the calls of two attempts. A step has a call from each side, or from one.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// An unknown number is NaN, so that it makes any sum unknown.
function readCall(element) {
  const { call, purpose, cost, tokens } = element.dataset;
  const counts = JSON.parse(tokens).map((count) => count ?? NaN);
  return { element, number: call, purpose, cost: JSON.parse(cost) ?? NaN, tokens: counts, prompt: sum(counts.slice(0, 3)) };
}

// The nth solving calls make a step. Other calls are matched only between the same two solving calls, so one extra
// recovery does not put all that follows out of line. Failed calls are in no total, so they are left out.
function lineUp(transcripts) {
  const steps = new Map();
  transcripts.forEach((transcript, side) => {
    let solved = 0;
    let since = new Map();
    for (const call of [...(transcript?.querySelectorAll(".call:not([data-failed])") ?? [])].map(readCall)) {
      if (call.purpose === "solve") [solved, since] = [solved + 1, new Map()];
      since.set(call.purpose, (since.get(call.purpose) ?? 0) + 1);
      const key = [solved, since.get(call.purpose), call.purpose].join();
      if (!steps.has(key)) steps.set(key, { solved, calls: [null, null] });
      steps.get(key).calls[side] = call;
    }
  });
  return [...steps.values()]
    .sort((a, b) => a.solved - b.solved)
    .map(({ calls }) => ({ calls, difference: (calls[1]?.cost ?? 0) - (calls[0]?.cost ?? 0) }));
}

// Draws steps as SVG, at the width that they have on the screen.

const SIDES = ["baseline", "arm"];
const MARGIN = { left: 56, right: 6, top: 24, bottom: 12 };
const AXIS_HEIGHT = 18;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// A round number that is no less than the highest value.
function ceiling(values) {
  const most = values.reduce((most, value) => (value > most ? value : most), 0) || 1;
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((times) => times * unit >= most);
}

// A panel has a title, a height, a way to write a tick, and a series for each side with a value for each step.
function drawPanel({ title, height, tick, series, bars }, top, width, x, pitch) {
  const most = ceiling(series.flat());
  const y = (value) => top + MARGIN.top + (1 - value / most) * (height - MARGIN.top - MARGIN.bottom);
  const panel = shape("g", { class: "panel" }, shape("text", { class: "heading", y: top + 12 }, title));
  for (const value of [0, most / 2, most]) {
    panel.append(
      shape("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
      shape("text", { x: MARGIN.left - 6, y: y(value) + 4, "text-anchor": "end" }, tick(value)),
    );
  }
  const thickness = Math.min(pitch * 0.4, 16);
  series.forEach((values, side) => {
    const points = values.flatMap((value, step) => (Number.isFinite(value) ? [[x(step), y(value)]] : []));
    const marks = shape("g", { class: SIDES[side] });
    if (!bars) marks.append(shape("polyline", { points: points.join(" ") }));
    for (const [cx, cy] of points) {
      const bar = { x: cx + (side - 1) * thickness, y: cy, width: thickness, height: y(0) - cy };
      if (bars) marks.append(shape("rect", bar));
      else if (pitch > 12) marks.append(shape("circle", { cx, cy, r: 2.5 }));
    }
    panel.append(marks);
  });
  return panel;
}

// Each column has a label for the axis, a tooltip, a link, and may be marked.
function drawChart(panels, columns, width, description) {
  const pitch = (width - MARGIN.left - MARGIN.right) / columns.length;
  const x = (step) => MARGIN.left + (step + 0.5) * pitch;
  const height = sum(panels.map((panel) => panel.height)) + AXIS_HEIGHT;
  const chart = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description });
  let top = 0;
  for (const panel of panels) {
    chart.append(drawPanel(panel, top, width, x, pitch));
    top += panel.height;
  }
  chart.append(shape("text", { x: MARGIN.left - 6, y: height - 6, "text-anchor": "end" }, "call"));
  columns.forEach(({ label, tooltip, href, marked }, step) => {
    if (step % Math.ceil(24 / pitch) === 0) {
      chart.append(shape("text", { x: x(step), y: height - 6, "text-anchor": "middle" }, label));
    }
    const area = shape("rect", { x: x(step) - pitch / 2, y: MARGIN.top, width: pitch, height: height - MARGIN.top });
    // The keyboard has the list beside the chart, so it need not pass through every column.
    chart.append(shape("a", { href, tabindex: -1, class: marked ? "marked" : "" }, shape("title", {}, tooltip), area));
  });
  return chart;
}

// Coverage and findings over the campaign's time.

const PLOT = { width: 560, height: 260, left: 52, right: 30, top: 16, bottom: 30, ticks: 4 };

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

// Each series has a name, a class for its colour, and [seconds, count] points in order.
function plot(title, series) {
  const points = series.flatMap((line) => line.points);
  const end = points.reduce((most, [at]) => Math.max(most, at), report.stats.wall_seconds) || 1;
  const highest = points.reduce((most, [, count]) => Math.max(most, count), 1);
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(highest / PLOT.ticks)));
  const top = Math.ceil(highest / PLOT.ticks / unit) * unit * PLOT.ticks;
  const x = (seconds) => PLOT.left + ((PLOT.width - PLOT.left - PLOT.right) * seconds) / end;
  const y = (count) => PLOT.top + (PLOT.height - PLOT.top - PLOT.bottom) * (1 - count / top);
  const viewBox = `0 0 ${PLOT.width} ${PLOT.height}`;
  const svg = shape("svg", { viewBox, role: "img", "aria-label": title });
  for (let tick = 0; tick <= PLOT.ticks; tick++) {
    const [count, seconds] = [(top * tick) / PLOT.ticks, (end * tick) / PLOT.ticks];
    svg.append(
      shape("line", { x1: x(0), x2: x(end), y1: y(count), y2: y(count) }),
      shape("text", { x: x(0) - 8, y: y(count) + 4, "text-anchor": "end" }, number(count)),
      shape("text", { x: x(seconds), y: y(0) + 20, "text-anchor": "middle" }, duration(seconds)),
    );
  }
  for (const line of series) {
    const steps = line.points.map(([seconds, count]) => `H${x(seconds)}V${y(count)}`).join("");
    svg.append(shape("path", { class: line.colour, d: `M${x(0)} ${y(0)}${steps}H${x(end)}` }));
  }
  const legend = series.map((line) => span(line.colour, `━ ${line.name} `));
  return element("div", {}, element("h2", {}, title), svg, legend);
}

function plotsSection() {
  const found = (level) => ({
    name: `${level}s`,
    colour: level,
    points: report.findings
      .filter((finding) => finding.level === level)
      .map((finding) => finding.found_after_seconds)
      .sort((a, b) => a - b)
      .map((seconds, place) => [seconds, place + 1]),
  });
  const points = report.stats.timeline.map((moment) => [moment.seconds, moment.covered_apis]);
  const plots = [
    plot("Coverage over time", [{ name: "APIs covered", colour: "good", points }]),
    plot("Findings over time", [found("bug"), found("suspect")]),
  ];
  return [element("div", { className: "columns" }, plots)];
}

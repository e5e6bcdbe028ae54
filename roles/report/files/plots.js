// The pictures.

const tip = (text) => svg("title", {}, text);
const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);
const rule = (x1, y1, x2, y2, kind = "grid") => svg("line", { x1, y1, x2, y2, class: kind });
const plot = (width, height, title, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, children);

// Each part is a tone, an amount and its words.
function stackedBar(parts) {
  const present = parts.filter(([, amount]) => amount > 0);
  const key = ([tone, , text]) => html("span", {}, html("i", { class: tone }), text);
  const piece = ([tone, amount, title]) => html("i", { class: tone, style: `flex-grow:${amount}`, title });
  return [html("div", { class: "stack" }, present.map(piece)), html("div", { class: "legend" }, present.map(key))];
}

function splitPicture([profile, systemCpus, jobCpus, numaNodes, isVirtual, systemMib, poolsMib, jobsMib], count) {
  const cells = (number, tone) => Array.from({ length: number }, () => html("i", { class: tone }));
  const box = ([id, system, jobs]) =>
    html("div", { title: `NUMA node ${id}: ${system} system and ${jobs} job cores`, style: `--columns:${Math.min(system + jobs, 16)}` },
      cells(system, "system"), cells(jobs, "jobs"));
  const facts = [count && counted(count, "node"), systemCpus && `system CPUs ${systemCpus}`, `job CPUs ${jobCpus}`, isVirtual && "virtual NUMA"];
  return html("div", { class: "split" },
    note(html("b", {}, profile), " · ", facts.filter(Boolean).join(" · ")),
    html("div", { class: "cores" }, numaNodes.map(box)),
    stackedBar([
      ["system", systemMib, `system ${memory(systemMib)}`],
      ["pools", poolsMib, `huge pages ${memory(poolsMib)}`],
      ["jobs", jobsMib, `jobs ${memory(jobsMib)}`],
    ]));
}

function speedPlot(group) {
  const x = (share) => 16 + share * 390;
  // The golden ratio spreads the dots evenly, and the same way each time.
  const dots = (shares, tone) =>
    shares.map((share, place) =>
      svg("circle", { cx: x(share), cy: 22 + (((place + 1) * 0.618) % 1) * 58, r: shares.length > 30 ? 2.2 : 4.5, class: tone }, tip(percent(share))));
  return plot(520, 108, "Speed as a share of the fast peers'",
    [0, 0.25, 0.5, 0.75, 1, 1.25].map((share) => [rule(x(share), 16, x(share), 86), label(x(share), 102, percent(share))]),
    rule(x(group.limit), 16, x(group.limit), 86, "limit"), label(x(group.limit), 10, "limit"), label(x(1), 10, "fast peers"),
    dots(group.healthy_dots, "jobs"), dots(group.slow_dots, "bad"));
}

// Noise spans many orders of magnitude, so the heights are logarithms. Each bar is a name, a value and a tip.
function logBars(title, bars) {
  const [left, right, top, bottom] = [40, 356, 8, 128];
  const powers = bars.filter(([, value]) => value > 0).map(([, value]) => Math.log10(value));
  if (powers.length === 0) return note("None was seen.");
  const low = Math.ceil(Math.min(...powers)) - 1;
  const high = Math.max(Math.ceil(Math.max(...powers)), low + 1);
  const y = (power) => bottom - ((power - low) / (high - low)) * (bottom - top);
  const width = (right - left) / bars.length;
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const grid = [];
  for (let power = low; power <= high; power += Math.ceil((high - low) / 6)) {
    grid.push(rule(left, y(power), right, y(power)), label(left - 5, y(power) + 4, compact.format(10 ** power), "end"));
  }
  const draw = ([name, value, text], place) => {
    const [x, peak] = [left + place * width, value > 0 ? y(Math.log10(value)) : bottom];
    return [
      svg("rect", { x: x + width * 0.1, y: peak, width: width * 0.8, height: bottom - peak, class: "jobs" }, tip(text)),
      place % Math.ceil(bars.length / 8) === 0 && label(x + width / 2, bottom + 15, name),
    ];
  };
  return plot(360, 148, title, grid, bars.map(draw));
}

function noisePanels(noise) {
  const [cpus, starts] = [pool[noise.cpus], pool[noise.from]];
  const bins = [];
  starts.forEach((start, place) => {
    // The file leaves empty bins out, and the axis needs them.
    for (let gap = starts[place - 1] * 2; gap > 0 && gap * 1.5 < start; gap *= 2) bins.push([figure(gap), 0, ""]);
    bins.push([figure(start), noise.counts[place], `${whole(noise.counts[place])} from ${figure(start)} µs`]);
  });
  const longest = noise.longest_tenths.map((tenths, place) => [cpus[place], tenths / 10, `CPU ${cpus[place]}: ${tenths / 10} µs`]);
  return [["Noise: events by length in µs", bins], ["Longest noise in µs, by CPU", longest]].map(
    ([title, bars]) => panel(title, logBars(title, bars)));
}

function numaPanel(title, numa, matrix, slowness) {
  const known = matrix.flat().filter((value) => value > 0).map(slowness);
  const best = known.reduce((least, value) => Math.min(least, value), Infinity);
  // A fixed scale, on which half the speed is darkest, so that an even matrix looks even.
  const heat = (value) => (value > 0 ? Math.min(1, slowness(value) / best - 1) : 0);
  const cell = (value) => html("div", { style: `--heat:${Math.round(8 + heat(value) * 50)}%` }, figure(value));
  const rows = matrix.map((row, place) => [`from ${numa.rows[place]}`, ...row.map(cell)]);
  return panel(title, table(["Node", ...numa.columns.map((id) => `to ${id}`)], rows, "matrix"));
}

function numaPanels(numa) {
  const [verdict, reason] = pool[numa.interleaving];
  const bindings = Object.entries(numa.bindings).filter(([, share]) => share !== null);
  const latency = numaPanel("NUMA latency in ns", numa, numa.latency_ns, (ns) => ns);
  const bandwidth = numaPanel("NUMA bandwidth in MB/s", numa, numa.bandwidth_mb_s, (rate) => 1 / rate);
  return [
    fill(latency, {}, [verdict !== "no" && note(badge(verdict, `interleaving: ${verdict}`), " ", reason)]),
    fill(bandwidth, {}, [bindings.length > 0 && note("By binding: ", bindings.map(([name, share]) => `${name} ${percent(share)}`).join(", "))]),
  ];
}

// Changes are in thousandths, and the axis ends at 50% either way.
function changePlot(change, low, high, verdict) {
  const x = (value) => 80 + Math.max(-500, Math.min(500, value)) * 0.15;
  return plot(160, 16, verdict, rule(80, 0, 80, 16),
    change !== null && [
      rule(x(low ?? change), 8, x(high ?? change), 8, "interval"),
      svg("circle", { cx: x(change), cy: 8, r: 4, class: toneOf(verdict) }),
    ]);
}

function comparisonPanel({ kind, at, outcome, reason, capacity, headings, verdicts, ...columns }) {
  const signed = (value) => (value === null ? "–" : `${value > 0 ? "+" : ""}${figure(value / 10)}%`);
  const metrics = pool[headings].map(([name, unit, isGated], place) => ({ name, unit, isGated, place, verdict: pool[verdicts][place] }));
  const urgency = ({ verdict, isGated }) => 4 * (verdict === "worse") + 2 * isGated + (verdict === "better");
  const rows = metrics.sort((a, b) => urgency(b) - urgency(a)).map(({ name, unit, isGated, place, verdict }) => {
    const [before, after, change, low, high] = ["before", "after", "change", "low", "high"].map((key) => columns[key][place]);
    return [
      [name, " ", quiet(unit, isGated && " · gated")], figure(before), figure(after),
      [signed(change), low !== null && high !== null && quiet(` ${signed(low)} to ${signed(high)}`)],
      changePlot(change, low, high, verdict), badge(verdict),
    ];
  });
  const sizes = capacity.map(([cpus, kib]) => `${counted(cpus, "CPU")} and ${memory(kib / 1024)}`);
  return panel("Before and after",
    note(badge(outcome), ` ${kind}, ${at}.`, sizes.length === 2 && ` Jobs had ${sizes[0]} before, and ${sizes[1]} after.`),
    reason && note(reason),
    paged(rows, 8, (page) => table(["Metric", "Before", "After", "Gain", "worse · better", ""], page, "changes")));
}

function measurementPanels({ noise, numa, comparison }) {
  return [
    html("div", { class: "panels" }, noise && noisePanels(noise), numa && numaPanels(numa)),
    comparison && comparisonPanel(comparison),
  ];
}

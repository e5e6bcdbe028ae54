// The section on the rollout.

const BAND_TONES = { done: "good", failed: "bad", "being changed": "info", waiting: "system", "to go": "plain" };
const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ");

// Each sample is a time and a count for each band, and holds until the next.
function coursePlot(bands, samples) {
  const [left, right, top, bottom] = [44, 552, 8, 150];
  const [first, last] = [samples[0][0], samples[samples.length - 1][0]];
  const below = (sample, band) => sample.slice(1, band + 1).reduce((sum, count) => sum + count, 0);
  const most = Math.max(1, ...samples.map((sample) => below(sample, bands.length)));
  const x = (time) => left + ((time - first) / Math.max(last - first, 1)) * (right - left - 4);
  const y = (count) => bottom - (count / most) * (bottom - top);
  const edge = (band) => samples.flatMap((sample, place) =>
    [x(sample[0]), place + 1 < samples.length ? x(samples[place + 1][0]) : right].map((at) => `${at},${y(below(sample, band))}`));
  const area = (name, band) =>
    svg("polygon", { points: [...edge(band + 1), ...edge(band).reverse()].join(" "), class: BAND_TONES[name] }, tip(name));
  return plot(560, 170, "Nodes by state, over time", bands.map(area),
    label(left - 5, y(0), "0", "end"), label(left - 5, y(most) + 8, whole(most), "end"),
    label(left, 166, `${clock(first)} UTC`, "start"), label(right, 166, `${clock(last)} UTC`, "end"));
}

function drawRollout() {
  const rollout = fleet.rollout;
  if (!rollout) return;
  const latest = rollout.samples[rollout.samples.length - 1];
  const key = (name, band) => html("span", {}, html("i", { class: BAND_TONES[name] }), `${whole(latest[band + 1])} ${name}`);
  const row = (each) => [each.host, badge(each.state), each.age, each.reason];
  section("rollout", heading("Rollout", "as it stood when this page was written"),
    html("div", { class: "panels card" },
      html("div", {}, rollout.notes.map((text) => note(text)),
        table([], Object.entries(rollout.counts).map(([state, count]) => [state, whole(count)]), "pairs")),
      latest && html("div", {}, coursePlot(rollout.bands, rollout.samples), html("div", { class: "legend" }, rollout.bands.map(key)))),
    rollout.out.length > 0 && paged(rollout.out, 10, (page) => table(["Out of service", "State", "For", "Why"], page.map(row))));
}

"use strict";
// Text from the trace reaches the page only as text nodes and attribute values, never as markup.

const report = JSON.parse(document.getElementById("data").textContent);
const timed = report.device_timing !== "none";
const roughly = report.device_timing === "sampled" ? "~" : "";
const section = id => document.getElementById(id);
const get = (object, path) => path.split(".").reduce((value, key) => value?.[key], object) ?? null;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${unit ? Number(value.toPrecision(3)) : Math.round(value)} ${units[unit]}`;
}
const duration = ns => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const size = bytes => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const count = number => number.toLocaleString("en");
const percent = share => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);
const plural = (number, one, many) => `${count(number)} ${number === 1 ? one : many}`;
const withCode = text => text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));
const siteName = site =>
  (site.file ? `${site.file}:${site.line}` : site.object ? `${site.object}+${site.offset}` : "(unknown)") +
  (site.function ? ` in ${site.function}` : "");
const ofSite = format => (value, site) => (site.estimated ? "~" : "") + format(value);
const siteLines = sites => sites.slice(0, 3).map(site => html("p", { class: "site" },
  html("code", {}, siteName(site)), " ",
  html("small", {}, ofSite(calls => plural(calls, "call", "calls"))(site.calls, site))));
const processCount = report.processes.length + report.processes_omitted;

const sizes = list => list.join("×");
const program = id => id.slice(0, 4);
const firstSite = sites => (sites.length ? siteName(sites[0]) : "");

function drawVerdict() {
  const { message, shares } = report.verdict;
  const parts = [["device", "device", "kernels"], ["launches", "launch", "launching"],
                 ["transfers", "transfer", "transfers"], ["builds", "build", "builds"], ["host", "wait", "the host"]]
    .filter(([key]) => shares[key] >= 0.005);
  section("verdict").append(html("div", { class: "card" },
    html("p", { class: "message" }, ...withCode(message)),
    html("div", { class: "shares" },
      ...parts.map(([key, colour]) => html("i", { class: colour, style: `flex: ${shares[key]}` }))),
    html("div", { class: "legend" }, ...parts.map(([key, colour, name]) =>
      html("span", {}, html("i", { class: colour }), `${name} ${percent(shares[key])}`))),
    ...report.unfinished.map(({ kernel, transfer, wait, sites }) => html("p", { class: "site unfinished" },
      `Unfinished: ${kernel ?? transfer ?? `a wait (${wait})`} `, html("code", {}, firstSite(sites))))));
}

function drawOverview() {
  const hosts = report.hosts.length + report.hosts_omitted;
  const { calls, builds, pool, device, memory } = report;
  const inCalls = Object.values(calls).reduce((sum, ns) => sum + ns);
  document.title = `clshim report: ${report.trace}`;
  section("subject").textContent = [
    report.trace,
    `${plural(processCount, "process", "processes")} on ${hosts === 1 ? report.hosts[0] : `${hosts} hosts`}`,
    `${count(report.events)} events, ${count(Math.max(report.discarded_events, report.absent_commands))} lost`,
  ].join(" · ");
  const tiles = [
    ["Duration", duration(report.duration_ns), `${duration(inCalls)} in OpenCL`],
    ["Launches", count(report.launches), `${duration(calls.launch_ns + calls.arguments_ns)} on the host`],
    device
      ? ["Device busy", roughly + percent(device.busy_ns / (device.busy_ns + device.idle_ns)),
         `${roughly}${duration(device.idle_ns)} idle`]
      : ["Device busy", "–", "no device times"],
    ["Builds", duration(builds.total_ns), `${builds.hits} of ${builds.count} from the cache`],
    ["Saved by the cache", duration(builds.saved_ns),
     `${builds.misses} missed, ${builds.bypasses} bypassed` + (builds.errors ? `, ${builds.errors} failed` : "")],
    ["Saved by the pools", duration(pool.saved_ns + memory.saved_ns),
     `${count(pool.recycled)} kernels, ${count(memory.recycled)} buffers`],
    ...(memory.peak_bytes ? [["Peak memory", size(memory.peak_bytes), `${size(memory.live_bytes)} live at the end`]] : []),
  ];
  section("tiles").append(...tiles.map(([name, value, detail]) =>
    html("div", { class: "card" }, html("small", {}, name), html("b", {}, value), html("small", {}, detail))));
  section("tiles").after(...report.notes.map(note => html("p", { class: "note" }, ...withCode(note))));
}

function drawFindings() {
  const cards = report.findings.map(finding => html("article", { class: `card finding ${finding.tone}` },
    html("h3", {}, finding.id, html("span", {}, `${duration(finding.at_stake_ns)} · ${percent(finding.share)}`)),
    html("p", {}, finding.message),
    html("ul", {}, ...finding.evidence.map(line => html("li", {}, ...withCode(line)))),
    ...siteLines(finding.sites),
    html("p", {}, html("b", {}, "Remedy: "), ...withCode(finding.remedy))));
  if (!cards.length) cards.push(html("p", { class: "card healthy" }, "No habit stands out."));
  section("findings").append(html("div", { class: "cards" }, ...cards));
}

// Round times, at most about ten, from 0 to `end`.
function ticks(end) {
  const power = 10 ** Math.floor(Math.log10(Math.max(end, 10) / 10));
  const step = power * [1, 2, 5, 10].find(factor => end / (power * factor) <= 10);
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step);
}

function drawActivity() {
  const { activity } = report;
  const names = { build: "building", launch: "launching", transfer: "transferring", wait: "waiting",
                  memory: "allocating", device: "device running" };
  const lanes = [["Host", ["build", "memory", "launch", "transfer", "wait"]],
                 ...(timed ? [["Device", ["device"]]] : [])];
  const kinds = lanes.flatMap(lane => lane[1]);
  const bins = activity.device.length;
  if (!bins) return section("activity").remove();
  const [width, left, laneHeight, gap] = [1200, 100, 64, 14];
  const bottom = lanes.length * (laneHeight + gap);
  const x = bin => left + (bin * (width - left - 24)) / bins;
  const chart = svg("svg", { viewBox: `0 0 ${width} ${bottom + 22}`, role: "img",
                             "aria-label": "Host and device activity over time" });
  for (const time of ticks(report.duration_ns)) {
    const at = x((time - activity.start_ns) / activity.bin_ns);
    chart.append(svg("line", { x1: at, x2: at, y1: gap, y2: bottom + 4 }),
                 svg("text", { x: at, y: bottom + 18, "text-anchor": "middle" }, time ? duration(time) : "0"));
  }
  lanes.forEach(([name, stacked], lane) => {
    const base = (lane + 1) * (laneHeight + gap);
    // Several threads or processes at once add up to more than 100%.
    const sums = activity.device.map((_, bin) => stacked.reduce((sum, kind) => sum + activity[kind][bin], 0));
    const top = Math.max(1, ...sums);
    const heights = new Array(bins).fill(0);
    const outline = () => heights.flatMap((height, bin) =>
      [bin, bin + 1].map(edge => `${x(edge).toFixed(1)},${(base - (height * laneHeight) / top).toFixed(1)}`));
    for (const kind of stacked) {
      const below = outline().reverse();
      activity[kind].forEach((share, bin) => (heights[bin] += share));
      chart.append(svg("polygon", { class: kind, points: [...outline(), ...below].join(" ") }));
    }
    chart.append(svg("line", { x1: left, x2: x(bins), y1: base, y2: base }),
                 svg("text", { x: 0, y: base - laneHeight / 2 + 4, "font-weight": "bold" }, name),
                 svg("text", { x: left - 6, y: base - laneHeight + 9, "text-anchor": "end" }, percent(top)),
                 svg("text", { x: left - 6, y: base, "text-anchor": "end" }, "0"));
  });
  const readout = html("output", {});
  chart.addEventListener("pointermove", event => {
    const box = chart.getBoundingClientRect();
    const bin = Math.floor((((event.clientX - box.left) * width) / box.width - left) / (x(1) - left));
    readout.textContent = bin < 0 || bin >= bins ? "" :
      `${duration(Math.max(0, activity.start_ns + bin * activity.bin_ns))}: ` +
      (kinds.filter(kind => activity[kind][bin]).map(kind => `${names[kind]} ${percent(activity[kind][bin])}`)
        .join(", ") || "nothing");
  });
  const legend = kinds.map(kind => html("span", {}, html("i", { class: kind }), names[kind]));
  section("activity").append(
    html("div", { class: "card" }, html("div", { class: "legend" }, ...legend, readout), chart));
}

function histogramChart(key, histogram, median) {
  const [width, height, top, margin] = [380, 96, 14, 22];
  const barOf = ns => Math.log2(Math.max(ns, 1)) * report.bars_per_doubling;
  const nsOf = bar => 2 ** (bar / report.bars_per_doubling);
  const low = Math.floor(Math.log10(nsOf(histogram.first)));
  const high = Math.ceil(Math.log10(nsOf(histogram.first + histogram.counts.length)));
  const x = bar => margin + ((bar - barOf(10 ** low)) * (width - 2 * margin)) / barOf(10 ** (high - low));
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height + 20}`, role: "img", "aria-label": "Histogram" });
  for (let power = low; power <= high; power += Math.ceil((high - low) / 6)) {
    const at = x(barOf(10 ** power));
    chart.append(svg("line", { x1: at, x2: at, y1: top, y2: height + 4 }),
                 svg("text", { x: at, y: height + 17, "text-anchor": "middle" }, duration(10 ** power)));
  }
  const most = Math.max(...histogram.counts);
  histogram.counts.forEach((launches, i) => {
    if (!launches) return;
    // A lone outlier is what one looks for, so it never shrinks to nothing.
    const bar = histogram.first + i, tall = Math.max(1.5, (launches * (height - top)) / most);
    chart.append(svg("rect", { class: key, x: x(bar), y: height - tall, height: tall,
                               width: 0.88 * (x(bar + 1) - x(bar)) },
      svg("title", {}, `${duration(nsOf(bar))} to ${duration(nsOf(bar + 1))}: ${count(launches)}`)));
  });
  const middle = x(barOf(median));
  chart.append(svg("line", { class: "marker", x1: middle, x2: middle, y1: 6, y2: height }));
  return chart;
}

const distributions = { host: "Host cost", queue_delay: "Queue delay", device: "Device time" };

function drawHistograms(kernel) {
  const cards = Object.entries(distributions).filter(([key]) => kernel[key]).map(([key, title]) =>
    html("div", { class: "card" },
      html("h3", {}, `${title} `,
        html("small", {}, `median ${duration(kernel[key].median_ns)}, p99 ${duration(kernel[key].p99_ns)}`)),
      histogramChart(key, kernel.histograms[key], kernel[key].median_ns)));
  if (!cards.length) cards.push(html("p", { class: "card faint" }, "It has no launches beyond the first."));
  section("histograms").replaceChildren(
    html("h2", {}, `Latency of ${kernel.name}`, html("small", {}, "without first launches")),
    ...siteLines(kernel.sites), html("div", { class: "cards" }, ...cards));
}

// `groups` is a list of [title, columns], and a column is [heading, path, format].
function drawTable(owner, id, groups, onChoose) {
  const rows = owner[id];
  if (!rows.length) return section(id).remove();
  const columns = groups.flatMap(([, members], group) => members.map(([heading, path, format], i) =>
    ({ heading, path, format, style: group && !i ? { class: "edge" } : {} })));
  const lines = new Map(rows.map(row => [row, html("tr", {}, ...columns.map(({ path, format, style }) => {
    const value = get(row, path), text = value === null ? "–" : format(value, row);
    return html("td", typeof value === "string" ? { title: text } : style, text);
  }))]));
  const body = html("tbody", {}, ...lines.values());
  const headings = columns.map(({ heading, path, style }) => {
    const cell = html("th", { scope: "col", "data-path": path, ...style }, html("button", {}, heading));
    const textual = typeof get(rows[0], path) === "string";
    cell.addEventListener("click", () => {
      const rising = cell.hasAttribute("aria-sort") ? cell.getAttribute("aria-sort") === "descending" : textual;
      headings.forEach(other => other.removeAttribute("aria-sort"));
      cell.setAttribute("aria-sort", rising ? "ascending" : "descending");
      const figure = value => (Array.isArray(value) ? value.reduce((a, b) => a * b) : value ?? -1);
      const compare = (a, b) => (textual ? (a ?? "").localeCompare(b ?? "", "en", { numeric: true }) : figure(a) - figure(b));
      const sorted = [...rows].sort((a, b) => compare(get(a, path), get(b, path)) * (rising ? 1 : -1));
      body.append(...sorted.map(row => lines.get(row)));
    });
    return cell;
  });
  const titles = groups.map(([title, members], group) =>
    html("th", { colspan: members.length, ...(group ? { class: "edge" } : {}) }, title));
  const head = html("thead", {}, ...(groups.length > 1 ? [html("tr", {}, ...titles)] : []),
                    html("tr", {}, ...headings));
  section(id).append(html("div", { class: "card scroll" }, html("table", {}, head, body)));
  if (owner[`${id}_omitted`])
    section(id).append(html("p", { class: "note" },
      ...withCode(`And ${count(owner[`${id}_omitted`])} more: \`clshim report --json\` has them all.`)));
  if (onChoose) makeChoosable(lines, onChoose);
}

function makeChoosable(lines, onChoose) {
  for (const [row, line] of lines) {
    line.tabIndex = 0;
    line.addEventListener("keydown", event => event.key === "Enter" && line.click());
    line.addEventListener("click", () => {
      lines.forEach(other => other.classList.toggle("chosen", other === line));
      onChoose(row);
    });
  }
  (lines.get([...lines.keys()].find(row => row.host)) ?? lines.values().next().value).click();
}

function distribution(key) {
  const total = (ns, row) => (key !== "host" && row.estimated ? "~" : "") + duration(ns);
  // Commands wait side by side, so their delays add up to nothing of use.
  return [distributions[key], [["median", `${key}.median_ns`, duration], ["p99", `${key}.p99_ns`, duration],
                               ...(key === "queue_delay" ? [] : [["total", `${key}.total_ns`, total]])]];
}

function drawTables() {
  const ifTimed = (...items) => (timed ? items : []);
  const shape = [["Kernel", "kernel", String], ["program", "program", program], ["items", "global", sizes],
                 ["group", "local", sizes]];
  const withError = (ns, { device, estimated }) =>
    (estimated ? "~" : "") + duration(ns) + (device?.error_ns ? ` ± ${duration(device.error_ns)}` : "");
  drawTable(report, "variants", [
    ["", [...shape, ["launches", "launches", count]]],
    ...ifTimed(["Device time", [["median", "device.median_ns", duration], ["total", "device_ns", withError]]]),
    ["Limits", [["largest group", "limits.max_group", count], ["multiple", "limits.group_multiple", count],
                ["local", "limits.local_bytes", size], ["private", "limits.private_bytes", size]]]]);
  for (const row of [...report.idle, ...report.slowest])
    row.site = row.sites[0]?.role === "before" ? row.sites.slice(0, 2).map(siteName).join(" → ") : firstSite(row.sites);
  drawTable(report, "idle", [["", [["Cause", "cause", String], ["time", "total_ns", duration], ["where", "site", String]]]]);
  drawTable(report, "slowest", [["", [...shape, ["at", "at_ns", duration], ["took", "device_ns", duration],
                                      ["usual", "median_ns", duration], ["from", "site", String]]]]);
  drawTable(report, "queues", [["", [["Queue", "queue", String], ["pid", "pid", String],
                                     ["commands", "commands", count], ["busy", "busy_ns", ns => roughly + duration(ns)]]]]);
  if (report.overlap?.possible_ns)
    section("queues")?.append(html("p", { class: "note" }, `Transfers and kernels overlap for ` +
      `${duration(report.overlap.both_ns)}; on separate queues they could for another ${duration(report.overlap.possible_ns)}.`));
  for (const source of report.builds.sources) {
    source.names = source.kernels.join(", ");
    source.differs = source.programs.map(row => `${program(row.program)} ${row.differs}`).join(" | ");
  }
  drawTable(report.builds, "sources", [["", [["Kernels", "names", String], ["builds", "count", count],
    ["time", "total_ns", duration], ["programs, and the options that differ", "differs", String]]]]);
  drawTable(report, "kernels", [
    ["", [["Kernel", "name", String], ["launches", "launches", count]]],
    distribution("host"), ...ifTimed(distribution("queue_delay"), distribution("device")),
    ["First launch", [timed ? ["device", "first.device_ns", duration] : ["host", "first.host_ns", duration],
                      ["extra", "first.extra_ns", duration]]],
  ], drawHistograms);
  for (const site of [...report.sites, ...report.memory.live_sites]) site.name = siteName(site);
  for (const error of report.errors) error.site = firstSite(error.sites);
  drawTable(report, "sites", [["", [["Site", "name", String], ["call", "kind", String],
                                    ["count", "calls", ofSite(count)], ["in calls", "total_ns", ofSite(duration)],
                                    ...ifTimed(["device", "device_ns", ofSite(duration)])]]]);
  drawTable(report, "ranges", [["", [
    ["Range", "name", (name, { domain }) => (domain ? `${domain}: ${name}` : name)], ["count", "count", count],
    ["launches", "launches", count], ["median", "median_ns", duration], ["total", "total_ns", duration],
    ...ifTimed(["device", "device_ns", ns => roughly + duration(ns)])]]]);
  drawTable(report.memory, "kinds", [["", [["Kind", "kind", String], ["count", "count", count],
                                           ["bytes", "bytes", size], ...distribution("host")[1]]]]);
  drawTable(report.memory, "live_sites", [["", [["Allocated at", "name", String], ["count", "calls", ofSite(count)],
                                                ["bytes", "bytes", ofSite(size)]]]]);
  drawTable(report, "errors", [["", [
    ["Call", "call", String], ["status", "status", (status, row) => `${row.status_name} (${status})`],
    ["count", "count", count], ["most often at", "site", String]]]]);
  drawTable(report, "transfers", [
    ["", [["Kind", "kind", String], ["count", "count", count], ["blocking", "blocking", count],
          ["bytes", "bytes", size], ["bandwidth", "bytes_per_second", rate => `${size(rate)}/s`]]],
    distribution("host"), ["", [["waiting for kernels", "waiting_ns", duration]]], ...ifTimed(distribution("device")),
  ]);
  drawTable(report, "waits", [["", [["Kind", "kind", String], ["count", "count", count],
                                    ...distribution("host")[1]]]]);
  drawTable(report.builds, "reasons", [["", [["Reason", "reason", String], ["count", "count", count],
                                             ["time", "host.total_ns", duration]]]]);
  for (const { reason, explanation, remedy } of report.builds.reasons.filter(row => row.explanation))
    section("reasons").append(html("p", { class: "note" }, ...withCode(`${reason}. ${explanation} ${remedy ?? ""}`)));
  if (processCount < 2) return section("processes").remove();
  drawTable(report, "processes", [["", [
    ["Host", "host", String], ["pid", "pid", String], ["launches", "launches", count],
    ["duration", "duration_ns", duration], ["building", "calls.build_ns", duration],
    ["launching", "calls.launch_ns", duration], ["transferring", "calls.transfer_ns", duration],
    ["waiting", "calls.wait_ns", duration],
    ...ifTimed(["device busy", "device.busy_ns", ns => roughly + duration(ns)]),
  ]]]);
}

drawVerdict();
drawOverview();
drawFindings();
drawActivity();
drawTables();

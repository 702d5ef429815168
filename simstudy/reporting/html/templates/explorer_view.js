// Which estimates a view shows. A dimension is given by its position, and so is each of its levels.
const NONE = -1; // no dimension, or the level of a cell that lacks the parameter
const ROLES = ["x", "second", "col", "row"];
const MOST_PANELS = 24, MOST_LINES = 12, MOST_TRACES = 96; // so that a view is drawn within a second

const element = (name) => document.getElementById(`explorer-${name}`);
const unpacked = (name) => {
  const text = atob(element(name).textContent), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
};
const { dimensions, method: METHOD, measures, values, colours, start } = JSON.parse(element("layout").textContent);
const numbers = new Float64Array(await unpacked("estimates").arrayBuffer());
const size = numbers.length / (dimensions.length + values.length);
const column = (i) => numbers.subarray(i * size, (i + 1) * size);
const codes = dimensions.map((_, d) => column(d));
const stored = Object.fromEntries(values.map((name, i) => [name, column(dimensions.length + i)]));

const levelsOf = (rows, d) => [...new Set(rows.map((row) => codes[d][row]))].sort((a, b) => a - b);
const textOf = (d, level) => dimensions[d].texts[level] ?? "none";
const titleOf = (d, level) => (d === METHOD ? "" : `${dimensions[d].name} = `) + textOf(d, level);
const keyOf = (row, some) => some.reduce((key, d) => key * (dimensions[d].texts.length + 1) + codes[d][row] + 1, 0);
const spread = (list, most) => list.length <= most ? list
  : Array.from({ length: most }, (_, i) => list[Math.round((i * (list.length - 1)) / Math.max(most - 1, 1))]);

function grouped(rows, some) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row, some);
    groups.has(key) ? groups.get(key).push(row) : groups.set(key, [row]);
  }
  return [...groups].sort((a, b) => a[0] - b[0]).map(([, own]) => own);
}

// Gives each role a dimension that the measure has, or none.
function settleRoles(view) {
  const own = measures[view.measure].dimensions;
  const free = () => own.filter((d) => !ROLES.some((role) => view[role] === d));
  for (const role of ROLES) if (!own.includes(view[role])) view[role] = NONE;
  if (own.length < 2) view.kind = "Curves";
  for (const role of view.kind === "Heatmap" ? ["x", "second"] : ["x"]) {
    const donor = ROLES.findLast((other) => view[other] !== NONE);
    if (view[role] === NONE && free().length) view[role] = free()[0];
    else if (view[role] === NONE) [view[role], view[donor]] = [view[donor], NONE];
  }
  const vacant = ROLES.find((role) => view[role] === NONE);
  if (free().includes(METHOD) && vacant) view[vacant] = METHOD;
}

// The rows to show, the choices that each filter has, and the `where` that selects the same in Python.
function select(view) {
  const measure = measures[view.measure], heatmap = view.kind === "Heatmap";
  const all = Array.from({ length: measure.count }, (_, i) => measure.first + i);
  const methods = levelsOf(all, METHOD), others = measure.dimensions.filter((d) => d !== METHOD);
  if (!methods.includes(view.baseline) || methods.length < 2) view.baseline = NONE;
  const placed = [...new Set([METHOD, ...ROLES.map((role) => view[role])])].filter((d) => d !== NONE);
  const lines = heatmap || view.second === NONE ? [] : [view.second];
  const across = view.col === NONE ? [] : [view.col];
  const down = placed.filter((d) => ![view.x, view.second, view.col].includes(d));
  const axes = heatmap ? [view.x, view.second] : [view.x];

  let rows = all.filter((row) => !view.hidden.has(codes[METHOD][row]) && codes[METHOD][row] !== view.baseline
    && axes.every((d) => codes[d][row] !== NONE));
  const where = new Map(), choices = new Map(), notes = [];
  const keep = (d, levels) => {
    where.set(d, levels);
    rows = rows.filter((row) => levels.includes(codes[d][row]));
  };
  // Each filter offers only what those before it leave, so that no choice gives an empty view.
  for (const d of others.filter((d) => !placed.includes(d)).sort((a, b) => a - b)) {
    const levels = levelsOf(rows, d), seen = new Map();
    const differs = (row, key) => (seen.has(key) ? seen : seen.set(key, codes[d][row])).get(key) !== codes[d][row];
    // One that only follows the others, as in a table of cells, needs no filter. But no line joins two processes.
    if (levels.length > 1 && dimensions[d].name !== "dgp" && !rows.some((row) => differs(row, keyOf(row, placed)))) continue;
    if (levels.length > 1) choices.set(d, levels);
    keep(d, [levels.includes(view.filters[d]) ? view.filters[d] : levels[0]]);
  }

  let baseline = () => undefined;
  if (view.baseline !== NONE) {
    const near = all.filter((row) => codes[METHOD][row] === view.baseline
      && [...where].every(([d, [level]]) => codes[d][row] === level));
    const loose = others.filter((d) => !where.has(d));
    const theirs = new Map(near.map((row) => [keyOf(row, loose), row]));
    baseline = (row) => theirs.get(keyOf(row, loose));
    rows = rows.filter((row) => baseline(row) !== undefined);
    notes.push("The error of a difference is given as the sum of the two errors, which is an upper bound.");
  }

  const thinned = new Set(), thin = (some, most) => {
    for (let count; (count = grouped(rows, some).length) > most; ) {
      // The dimension with the most levels gives way, and the methods only if no other can.
      const weight = ([d, levels]) => (d === METHOD ? Math.min(levels.length, 1.5) : levels.length);
      const [d, levels] = some.map((d) => [d, levelsOf(rows, d)]).sort((a, b) => weight(b) - weight(a))[0];
      keep(d, spread(levels, Math.floor(levels.length * Math.max(most / count, 0.5))));
      thinned.add(d);
    }
  };
  thin([...down, ...across], MOST_PANELS);
  if (view.second !== METHOD) thin(lines, Math.min(MOST_LINES, Math.floor(MOST_TRACES / grouped(rows, [...down, ...across]).length)));
  for (const d of thinned) notes.push(`Only ${where.get(d).length} values of ${dimensions[d].name} are drawn.`);
  const unfiltered = others.filter((d) => !placed.includes(d) && !choices.has(d) && levelsOf(rows, d).some((level) => level !== NONE));
  const following = unfiltered.filter((d) => levelsOf(rows, d).length > 1);
  for (const d of unfiltered) {
    notes.push(following.includes(d) ? `${dimensions[d].name} changes too.` : `Here ${titleOf(d, codes[d][rows[0]])}.`);
  }
  // A single panel has no heading to say which it is.
  for (const d of [...down, ...across].filter((d) => dimensions[d].texts.length > 1)) {
    const [level, ...more] = levelsOf(rows, d);
    if (level > NONE && !more.length) notes.push(`Here ${dimensions[d].name} = ${textOf(d, level)}.`);
  }
  const shown = levelsOf(rows, METHOD);
  if (shown.length < methods.length - (view.baseline !== NONE)) where.set(METHOD, shown);
  return { measure, methods, rows, placed: [...placed, ...following], lines, across, down, where, choices, notes, baseline };
}

// A row's values, as in summary.csv, or their difference from the baseline's.
function valuesOf(row, { baseline }) {
  const [a, b] = [row, baseline(row)].map((r) => r === undefined ? r : {
    estimate: stored.estimate[r], mcse: stored.mcse[r], lower: stored.lower[r], upper: stored.upper[r],
    replicates: stored.replicates[r], failed: stored.failed[r],
  });
  return !b ? a : {
    estimate: a.estimate - b.estimate, mcse: a.mcse + b.mcse, lower: a.lower - b.upper, upper: a.upper - b.lower,
    replicates: Math.min(a.replicates, b.replicates), failed: Math.max(a.failed, b.failed),
  };
}

// At least four digits, and enough to show the first two of the error.
function written(value, mcse = 0) {
  const digits = mcse > 0 && value ? Math.ceil(Math.log10(Math.abs(value) / mcse)) + 2 : 0;
  return Number.isNaN(value) ? "none" : String(Number(value.toPrecision(Math.min(Math.max(digits || 0, 4), 15))));
}

function python(view, { measure, across, down, where }) {
  const listed = (parts) => (parts.length > 1 ? `[${parts.join(", ")}]` : parts[0]);
  const named = (some) => listed(some.filter((d) => d !== NONE).map((d) => dimensions[d].python));
  const filters = [...where].map(([d, levels]) =>
    `${dimensions[d].python}: ${listed(levels.map((level) => dimensions[d].pythons[level] ?? "None"))}`);
  const options = {
    x: named([view.x]), [view.kind === "Heatmap" ? "y" : "colour"]: named([view.second]),
    col: named(across), row: named(down), baseline: dimensions[METHOD].pythons[view.baseline],
    where: filters.length && `{${filters.join(", ")}}`,
  };
  const given = Object.entries(options).filter(([, code]) => code).map(([name, code]) => `${name}=${code}`);
  return `results.plot(plots.${view.kind}(${[measure.python, ...given].join(", ")}))`;
}

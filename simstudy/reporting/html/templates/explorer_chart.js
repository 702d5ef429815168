// A view as Plotly's traces and layout.
const MOST_SQUARES = 1e6, MOST_MARKED = 30;
const MOST_WRITTEN = 400; // figures in a heatmap's squares, each of which Plotly measures
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];
const DIVERGING = ["#053061", "#4393c3", "#f7f7f7", "#d6604d", "#67001f"].map((colour, i) => [i / 4, colour]);

// Plotly reads some tags in any text, so a user's are escaped.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const cut = (text, pixels) => plain(text.length > pixels / 7 ? `${text.slice(0, Math.max(pixels / 7 - 1, 3))}…` : text);
const finite = (value) => (Number.isFinite(value) ? value : null);

function hover(row, selection) {
  const { estimate, mcse, lower, upper, replicates, failed } = valuesOf(row, selection);
  const paired = selection.baseline(row) !== undefined;
  return `<b>${selection.placed.map((d) => cut(titleOf(d, codes[d][row]), 280)).join(", ")}</b>`
    + `<br>${paired ? "Difference" : "Estimate"} ${written(estimate, mcse)}`
    + `<br>Monte Carlo error ${paired ? "at most " : ""}${written(mcse)}`
    + `<br>95% interval ${written(lower, mcse)} to ${written(upper, mcse)}`
    + `<br>${failed} failed or left out, ${replicates} used`;
}

function extent(numbers) {
  const kept = numbers.filter(Number.isFinite);
  return kept.length ? [kept.reduce((a, b) => Math.min(a, b)), kept.reduce((a, b) => Math.max(a, b))] : [0, 1];
}

// Levels stand at their own values on a numeric axis, and otherwise at 0, 1, 2 and so on.
function axisOf(rows, d, numeric, pixels, upright) {
  const levels = levelsOf(rows, d), own = numeric && levels.length > 1 && dimensions[d].numbers;
  const places = new Map(levels.map((level, i) => [level, own ? own[level] : i]));
  const options = { title: { text: cut(dimensions[d].name, pixels), standoff: 6 }, showgrid: false, zeroline: false };
  const widest = extent(levels.map((level) => textOf(d, level).length))[1] * 7 + 10;
  const room = upright || !dimensions[d].numbers ? 15 : widest;
  const ticks = spread(levels, Math.max(2, Math.floor(pixels / room)));
  const step = Math.ceil(levels.length / ticks.length), zero = levels.findIndex((level) => textOf(d, level) === "0");
  const even = levels.filter((_, i) => (i - Math.max(zero, 0)) % step === 0);
  const marked = { tickvals: even.map((level) => places.get(level)), ticktext: even.map((level) => cut(textOf(d, level), 110)) };
  if (!own) {
    const ends = [-0.5, levels.length - 0.5], turned = !upright && widest * even.length > pixels;
    const range = upright && !dimensions[d].numbers ? ends.reverse() : ends; // names read from the top down
    return { places, room: upright || turned ? Math.min(widest, 120) : 20, options: { ...options, ...marked, range, tickangle: turned ? -90 : 0 } };
  }
  const [low, high] = extent([...places.values()]), middle = own[levels[levels.length >> 1]];
  const log = low > 0 && high >= 8 * low && middle < (low + high) / 2.5; // as for lengths that double
  const [from, to] = log ? [Math.log10(low), Math.log10(high)] : [low, high], spare = (to - from) / 25;
  const scale = { type: log ? "log" : "linear", range: [from - spare, to + spare], tickangle: 0 };
  const at = [...places.values()], apart = at.every((x, i) => !i || ((x - at[i - 1]) / (high - low)) * pixels >= widest);
  return { places, numeric: true, room: 20, options: { ...options, ...scale, ...((log || apart) && marked) } };
}

function pensOf({ rows, lines: [d] }) {
  const levels = d === undefined ? [NONE] : levelsOf(rows, d);
  return new Map(levels.map((level, i) => {
    const n = d === METHOD ? level : i; // a method keeps its pen from view to view
    const ordered = d !== undefined && dimensions[d].numbers && levels.length > 3, share = i / (levels.length - 1);
    const colour = ordered ? `hsl(${280 - 200 * share}, 65%, ${24 + 22 * share}%)` : colours[n % colours.length];
    return [level, { colour, symbol: SYMBOLS[n % SYMBOLS.length], dash: !ordered && n >= colours.length ? "dash" : "solid", place: i }];
  }));
}

function curves(panel, selection, view, xAxis, pens) {
  return grouped(panel, selection.lines).flatMap((line) => {
    const pen = pens.get(selection.lines.length ? codes[view.second][line[0]] : NONE);
    const shift = xAxis.numeric ? 0 : (pen.place - (pens.size - 1) / 2) * Math.min(0.7 / pens.size, 0.15);
    line.sort((a, b) => codes[view.x][a] - codes[view.x][b]);
    const x = line.map((row) => xAxis.places.get(codes[view.x][row]) + shift), own = line.map((row) => valuesOf(row, selection));
    const points = {
      x, y: own.map((v) => finite(v.estimate)), text: line.map((row) => hover(row, selection)), hoverinfo: "text",
      mode: !xAxis.numeric ? "markers" : line.length > MOST_MARKED ? "lines" : "lines+markers",
      line: { color: pen.colour, dash: pen.dash }, marker: { color: pen.colour, symbol: pen.symbol },
    };
    if (!xAxis.numeric || line.length === 1) {
      const bars = { array: own.map((v) => v.upper - v.estimate), arrayminus: own.map((v) => v.estimate - v.lower) };
      return [{ ...points, error_y: { ...bars, color: pen.colour, width: 0 } }];
    }
    const known = x.map((_, i) => i).filter((i) => Number.isFinite(own[i].upper - own[i].lower)), back = known.toReversed();
    return [{
      x: [...known, ...back].map((i) => x[i]), y: [...known.map((i) => own[i].upper), ...back.map((i) => own[i].lower)],
      mode: "none", fill: "toself", fillcolor: pen.colour, opacity: 0.16, hoverinfo: "skip",
    }, points];
  });
}

function heatmap(panel, selection, view, xAxis, yAxis, roomy) {
  const blank = () => Array.from(yAxis.places, () => Array(xAxis.places.size).fill(null));
  const z = blank(), text = blank();
  for (const row of panel) {
    const i = yAxis.places.get(codes[view.second][row]), j = xAxis.places.get(codes[view.x][row]);
    [z[i][j], text[i][j]] = [finite(valuesOf(row, selection).estimate), hover(row, selection)];
  }
  const figures = { texttemplate: selection.measure.percent ? "%{z:.0%}" : "%{z:.3~g}", textfont: { size: 11 } };
  return [{ type: "heatmap", z, text, hoverinfo: "text", coloraxis: "coloraxis", ...(roomy && figures) }];
}

function chart(view, selection, width) {
  const { measure, rows, across, down } = selection, isHeatmap = view.kind === "Heatmap";
  const paired = view.baseline !== NONE, reference = paired ? 0 : measure.reference;
  const label = measure.name + (paired ? ` less that of ${textOf(METHOD, view.baseline)}` : "");
  const titled = [...down, ...across].filter((d) => levelsOf(rows, d).length > 1), panels = grouped(rows, titled);
  const tickformat = measure.percent ? "~%" : "";

  // Sizes are in pixels. The panels across are wrapped if they do not fit.
  const left = isHeatmap ? axisOf(rows, view.second, false, 200, true).room + 26 : 66, gap = 18;
  const fit = Math.max(1, Math.floor((width - left + gap) / (isHeatmap ? 150 : 200)));
  const wanted = titled.length > 1 ? grouped(rows, across.length ? across : [titled.at(-1)]).length : panels.length;
  const columns = Math.ceil(wanted / Math.ceil(wanted / fit)), lines = Math.ceil(panels.length / columns);
  const wide = Math.min((width - left - 8 + gap) / columns - gap, 680), tall = Math.min(Math.max(0.7 * wide, 140), 340);
  const xAxis = axisOf(rows, view.x, !isHeatmap, wide), yAxis = isHeatmap && axisOf(rows, view.second, false, tall, true);
  if (isHeatmap && xAxis.places.size * yAxis.places.size * panels.length > MOST_SQUARES) return null;
  const roomy = isHeatmap && rows.length <= MOST_WRITTEN && wide / xAxis.places.size >= (measure.percent ? 34 : 54) && tall / yAxis.places.size >= 16;
  const top = isHeatmap ? 62 : 4, heading = 16 * titled.length + 10, height = top + lines * (heading + tall) + xAxis.room + 30;

  const own = rows.map((row) => valuesOf(row, selection)), pens = pensOf(selection);
  const [low, high] = extent(isHeatmap ? own.map((v) => v.estimate) : [...own.flatMap((v) => [v.estimate, v.lower, v.upper]), reference]);
  const spare = (high - low) / 20 || 0.5, reach = Math.max(high - reference, reference - low) || 1;
  const scale = reference !== null ? { cmin: reference - reach, cmax: reference + reach, colorscale: DIVERGING }
    : { colorscale: "Viridis", ...(measure.rate && { cmin: 0, cmax: 1 }) };
  const layout = {
    width, height, margin: { l: 0, r: 0, t: 0, b: 0, autoexpand: false }, showlegend: false, dragmode: false, hovermode: "closest",
    font: { family: "system-ui, sans-serif", size: 12, color: "#1f2430" }, plot_bgcolor: isHeatmap ? "#f4f4f4" : "white",
    hoverlabel: { bgcolor: "white", bordercolor: "#5f6672", font: { color: "#1f2430" }, align: "left" }, annotations: [], shapes: [],
    coloraxis: { ...scale, colorbar: {
      orientation: "h", x: left / width, xanchor: "left", y: 1, yanchor: "top", xpad: 0, ypad: 2, lenmode: "pixels", len: Math.min(wide * columns, 300),
      thickness: 12, outlinewidth: 0, tickformat, nticks: 6, tickangle: 0, title: { text: cut(label, 300), side: "top" },
    } },
  };
  const data = panels.flatMap((panel, i) => {
    const n = i ? i + 1 : "", x = left + (i % columns) * (wide + gap), y = top + Math.floor(i / columns) * (heading + tall) + heading;
    const first = i % columns === 0, last = i + columns >= panels.length, bare = { showticklabels: false, ticks: "", title: {} };
    const vertical = isHeatmap ? yAxis.options
      : { range: [low - spare, high + spare], tickformat, ticklabelstandoff: 4, zeroline: false, title: { text: cut(label, tall + heading), standoff: 6 } };
    layout[`xaxis${n}`] = { ...xAxis.options, showline: !isHeatmap, anchor: `y${n}`, domain: [x / width, (x + wide) / width], ...(!last && bare) };
    if (last && i < (lines - 1) * columns) layout[`xaxis${n}`].title = {}; // the next line's headings are in the way
    layout[`yaxis${n}`] = { ...vertical, anchor: `x${n}`, domain: [1 - (y + tall) / height, 1 - y / height], ...(!first && bare) };
    layout.annotations.push({
      text: titled.map((d) => `<b>${cut(titleOf(d, codes[d][panel[0]]), wide)}</b>`).join("<br>") || " ", showarrow: false,
      xref: "paper", yref: "paper", x: (x + wide / 2) / width, y: 1 - y / height, xanchor: "center", yanchor: "bottom",
    });
    if (!isHeatmap && reference !== null) layout.shapes.push({
      type: "line", xref: `x${n} domain`, yref: `y${n}`, x0: 0, x1: 1, y0: reference, y1: reference, line: { width: 1, dash: "dash" },
    });
    const traces = isHeatmap ? heatmap(panel, selection, view, xAxis, yAxis, roomy) : curves(panel, selection, view, xAxis, pens);
    return traces.map((trace) => ({ ...trace, xaxis: `x${n}`, yaxis: `y${n}` }));
  });
  return { data, layout, label, pens, config: { displayModeBar: false, doubleClick: false } };
}

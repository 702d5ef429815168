// The controls.
const MOST_LISTED = 500;
const GLYPHS = "●■◆▲▼✚✖"; // as SYMBOLS

const made = (tag, text, more) => Object.assign(document.createElement(tag), { textContent: text }, more);
document.head.append(made("script", await unpacked("plotly").text()));

const root = document.getElementById("explorer"), form = root.querySelector("form"), table = root.querySelector("table");
const view = { ...start, baseline: NONE, hidden: new Set(), filters: {} };
let selection;

function offer(name, choices, chosen) {
  const control = form.elements[name];
  control.replaceChildren(...choices.map(([value, text]) => new Option(text, value, false, value === chosen)));
  control.parentElement.hidden = choices.length < 2 && name !== "measure";
}

function showControls() {
  const { measure, methods, choices, where } = selection, none = [NONE, "none"];
  const named = measure.dimensions.map((d) => [d, dimensions[d].name]);
  offer("measure", measures.map(({ name }, i) => [i, name]), view.measure);
  offer("kind", [["Curves", "Curves"], ["Heatmap", "Heatmap"]].slice(0, named.length), view.kind);
  for (const role of ROLES) {
    const needed = role === "x" || (role === "second" && view.kind === "Heatmap");
    offer(role, needed || named.length < 2 ? named : [none, ...named], view[role]);
  }
  form.elements.second.previousElementSibling.textContent = view.kind === "Heatmap" ? "Vertical axis" : "Lines";
  offer("baseline", methods.length > 1 ? [none, ...methods.map((m) => [m, textOf(METHOD, m)])] : [], view.baseline);
  dimensions.forEach((_, d) => offer(`filter${d}`, (choices.get(d) ?? []).map((level) => [level, textOf(d, level)]), where.get(d)?.[0]));
  dimensions[METHOD].texts.forEach((_, m) => {
    form.elements[`method${m}`].parentElement.hidden = !methods.includes(m) || m === view.baseline;
  });
}

function showValues() {
  const { rows, placed } = selection, line = (tag, texts) => {
    const own = made("tr");
    own.append(...texts.map((text) => made(tag, text)));
    return own;
  };
  table.replaceChildren(line("th", [...placed.map((d) => dimensions[d].name), ...values]), ...rows.slice(0, MOST_LISTED).map((row) => {
    const own = valuesOf(row, selection);
    const text = (name) => (["replicates", "failed"].includes(name) ? own[name] : written(own[name], own.mcse));
    return line("td", [...placed.map((d) => textOf(d, codes[d][row])), ...values.map(text)]);
  }));
  if (rows.length > MOST_LISTED) table.createCaption().textContent = `The first ${MOST_LISTED} of ${rows.length}.`;
}

async function show() {
  root.ariaBusy = "true";
  settleRoles(view);
  selection = select(view);
  showControls();
  showValues();
  const { rows, lines, notes } = selection, figure = rows.length ? chart(view, selection, root.clientWidth) : null;
  const ticked = selection.methods.some((m) => m !== view.baseline && !view.hidden.has(m));
  if (!figure) notes.push(rows.length ? "These axes have too many values for a heatmap." : ticked ? "No estimate fits these choices." : "Tick a method to see its estimates.");
  const failing = rows.filter((row) => stored.failed[row] > 0);
  if (failing.length) notes.push(`Some replicates failed or were left out for ${levelsOf(failing, METHOD).map((m) => textOf(METHOD, m)).join(", ")}.`);
  if (figure && view.kind === "Curves") notes.unshift("Bands and bars are 95% Monte Carlo intervals.");
  element("note").textContent = notes.join(" ");
  element("python").textContent = figure ? python(view, selection) : "";
  element("legend").replaceChildren(...(figure && lines.length ? [...figure.pens] : []).map(([level, pen]) => {
    const key = made("span", titleOf(lines[0], level));
    key.prepend(made("b", `${GLYPHS[SYMBOLS.indexOf(pen.symbol)]} `, { style: `color: ${pen.colour}` }));
    return key;
  }));
  element("chart").ariaLabel = figure ? `${view.kind} of ${figure.label}. The values follow in a table.` : "";
  element("chart").hidden = !figure;
  if (figure) await Plotly.newPlot(element("chart"), figure.data, figure.layout, figure.config);
  root.ariaBusy = "false";
}

form.addEventListener("change", ({ target: { name, value, checked } }) => {
  const [, kind, number] = name.match(/(\D+)(\d*)/), chosen = name === "kind" ? value : Number(value);
  if (kind === "method") view.hidden[checked ? "delete" : "add"](Number(number));
  else if (kind === "filter") view.filters[number] = chosen;
  else {
    // A dimension that is in use elsewhere changes places with this one.
    const other = ROLES.includes(name) && chosen !== NONE && ROLES.find((role) => view[role] === chosen);
    if (other) view[other] = view[name];
    view[name] = chosen;
  }
  show();
});

let width = 0;
root.hidden = false;
new ResizeObserver(() => requestAnimationFrame(() => {
  if (root.clientWidth && root.clientWidth !== width) (width = root.clientWidth), show();
  if (frameElement) frameElement.height = document.documentElement.offsetHeight + 4; // in a notebook
})).observe(root);

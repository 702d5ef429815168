for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const rows = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, text: cell.textContent, number: Number(cell.dataset.number?.replace("inf", "Infinity")) };
    });
    // Numbers come before text and gaps, whichever way they are sorted.
    rows.sort((a, b) =>
      isNaN(a.number) - isNaN(b.number) ||
      sign * (a.number - b.number || a.text.localeCompare(b.text, "en", { numeric: true })));
    body.append(...rows.map(({ row }) => row));
  });
}

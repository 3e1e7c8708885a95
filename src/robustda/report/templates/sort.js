const collator = new Intl.Collator(undefined, { numeric: true });

function order(a, b) {
  if (a.dataset.value && b.dataset.value) return a.dataset.value - b.dataset.value;
  return collator.compare(a.textContent, b.textContent);
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.closest("th");
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
    // Empty cells go last either way.
    cells.sort((a, b) => !a.textContent - !b.textContent || sign * order(a, b));
    body.append(...cells.map((cell) => cell.parentElement));
  });
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
      if (!isNaN(x) && !isNaN(y)) return sign * (x - y);
      // Missing numbers go last in both directions.
      return isNaN(x) - isNaN(y) || sign * a.textContent.localeCompare(b.textContent);
    });
    body.append(...rows);
  });
}

for (const heading of document.querySelectorAll("thead th")) {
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

// A figure's file is in the page once, as its image.
for (const link of document.querySelectorAll("a.image")) {
  link.addEventListener("click", () => {
    link.href = link.closest("figure").querySelector("img").src;
  });
}

for (const image of document.images) {
  image.addEventListener("click", () => image.classList.toggle("enlarged"));
}

let playing = null;
for (const button of document.querySelectorAll("button.play")) {
  const audio = button.nextElementSibling;
  for (const event of ["play", "pause"]) {
    audio.addEventListener(event, () => button.setAttribute("aria-pressed", !audio.paused));
  }
  button.addEventListener("click", () => {
    const stopping = !audio.paused;
    playing?.pause();
    if (stopping) return;
    playing = audio;
    audio.currentTime = 0;
    audio.play().catch((error) => {
      if (error.name === "AbortError") return;
      button.disabled = true;
      button.textContent = "Cannot be played";
    });
  });
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});

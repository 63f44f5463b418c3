function sortBy(heading) {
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
}

let playing = null;
function makePlayer(button) {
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

function activate(part) {
  for (const heading of part.querySelectorAll("thead th")) {
    heading.addEventListener("click", () => sortBy(heading));
  }
  // A figure's file is in the page once, as its image.
  for (const link of part.querySelectorAll("a.image")) {
    link.href = link.closest("figure").querySelector("img").src;
    link.parentElement.hidden = false;
  }
  for (const image of part.querySelectorAll("img")) {
    image.addEventListener("click", () => image.classList.toggle("enlarged"));
  }
  part.querySelectorAll("button.play").forEach(makePlayer);
}
activate(document);

// Called by the script in clips/, where there is one.
function showPrivateParts(mark, parts) {
  if (mark !== document.querySelector("meta[name=semaphone-mark]").content) return;
  for (const [id, html] of Object.entries(parts)) {
    const place = document.getElementById(id);
    place.innerHTML = html;
    activate(place);
  }
}

new IntersectionObserver((changes) => {
  document.querySelector("a.back").hidden = changes.at(-1).isIntersecting;
}).observe(document.querySelector("header"));

// A link to a folded part opens it.
function unfold(address) {
  const part = document.getElementById(address.slice(1));
  const own = part?.querySelector(":scope > details.part");
  for (let place = own ?? part; place; place = place.parentElement) {
    if (place.matches("details")) place.open = true;
  }
}
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => unfold(link.hash));
}
unfold(location.hash);

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open], #codes *)")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});

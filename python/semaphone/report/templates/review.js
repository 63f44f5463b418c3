const items = [...document.querySelectorAll(".item")];
const boxes = items.map((item) => item.querySelector("input"));
const key = `semaphone-review-${document.querySelector("meta[name=semaphone-review]").content}`;
const earlier = JSON.parse(document.getElementById("earlier").textContent);

function tickedIds() {
  const ticked = boxes.filter((box) => box.checked).flatMap((box) => JSON.parse(box.dataset.ids));
  return [...new Set([...earlier, ...ticked])];
}

// Ticks outlast a reload, where the browser allows a page from disk to keep anything.
function remember(change) {
  try {
    const kept = JSON.parse(localStorage.getItem(key)) ?? {};
    if (change) localStorage.setItem(key, JSON.stringify(Object.assign(kept, change)));
    return kept;
  } catch {
    return {};
  }
}

function showCount() {
  const count = tickedIds().length;
  document.getElementById("count").value = `${count} token${count === 1 ? "" : "s"} to leave out`;
}

function save() {
  // An apostrophe keeps a spreadsheet from running an id as a formula. Semaphone takes it off.
  const cell = (id) => `"${id.replace(/^('*[=+\-@\t\r])/, "'$1").replaceAll('"', '""')}"`;
  const text = ["token_id", ...tickedIds().map(cell), ""].join("\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "ids.csv";
  link.click();
}

let current = -1;
let playing = null;
const remembered = remember();
items.forEach((item, place) => {
  const box = boxes[place];
  box.checked = remembered[box.dataset.ids] ?? box.defaultChecked;
  box.addEventListener("change", () => {
    remember({ [box.dataset.ids]: box.checked });
    showCount();
  });
  item.addEventListener("focusin", () => (current = place));
  item.addEventListener("click", () => item.focus());
  for (const button of item.querySelectorAll("button")) {
    const audio = button.nextElementSibling;
    for (const event of ["play", "pause"]) {
      audio.addEventListener(event, () => button.setAttribute("aria-pressed", !audio.paused));
    }
    button.addEventListener("click", () => {
      playing?.pause();
      playing = audio;
      audio.currentTime = 0;
      audio.play().catch((error) => {
        if (error.name !== "AbortError") button.textContent = "Cannot be played";
      });
    });
  }
});

const move = (step) => items[Math.max(0, Math.min(items.length - 1, current + step))]?.focus();
const play = (which) => items[current]?.querySelectorAll("button")[which]?.click();
const actions = {
  j: () => move(1),
  arrowdown: () => move(1),
  arrowright: () => move(1),
  k: () => move(-1),
  arrowup: () => move(-1),
  arrowleft: () => move(-1),
  " ": () => play(0),
  a: () => play(1),
  x: () => boxes[current]?.click(),
  s: save,
};
addEventListener("keydown", (event) => {
  const action = actions[event.key.toLowerCase()];
  const pressesSave = event.key === " " && event.target.id === "save";
  if (!action || pressesSave || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
document.getElementById("save").addEventListener("click", save);
showCount();

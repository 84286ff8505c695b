const tiles = [...document.querySelectorAll(".tile")];
const search = document.getElementById("search");
const chapter = document.getElementById("chapter");
const entries = [...document.querySelectorAll(".scoreboard tbody tr")].map((row) => {
  const section = document.getElementById(row.dataset.section);
  const claims = section.querySelector(".claims")?.textContent ?? "";
  const text = `${row.dataset.section} ${row.textContent} ${claims}`;
  return { row, section, text: text.toLowerCase().replace(/\s+/g, " ") };
});

function filter() {
  const verdict = tiles.find((tile) => tile.ariaPressed === "true")?.value;
  const wanted = search.value.toLowerCase().trim().replace(/\s+/g, " ");
  for (const { row, section, text } of entries) {
    row.hidden = section.hidden = Boolean(
      (verdict && row.dataset.verdict !== verdict) ||
        (chapter.value && row.dataset.chapter !== chapter.value) ||
        !text.includes(wanted),
    );
  }
  const shown = entries.filter(({ row }) => !row.hidden).length;
  document.getElementById("shown").value = `${shown} of ${entries.length} shown`;
}

for (const tile of tiles) {
  tile.addEventListener("click", () => {
    const pressed = tile.ariaPressed === "true";
    for (const other of tiles) other.ariaPressed = String(other === tile && !pressed);
    filter();
  });
}
search.addEventListener("input", filter);
chapter.addEventListener("change", filter);
document.querySelector(".filters").hidden = false;
filter();

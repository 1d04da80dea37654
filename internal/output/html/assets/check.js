// The page of check's findings.

function draw() {
  const choices = all("#severity input"), words = searchedWords();
  const chosen = choices.find((choice) => choice.value === view.severity) ?? choices[0];
  chosen.checked = true;
  const found = filterLists((text, list) =>
    words.every((word) => text.includes(word)) && ["", list.dataset.severity].includes(chosen.value));
  for (const section of all(".severity")) section.hidden = !section.querySelector("[data-list]:not([hidden])");
  byId("found").textContent = words.length || chosen.value ? `${number(found)} found` : "";
}

byId("severity").addEventListener("change", ({ target }) => changeView({ severity: target.value }));
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") setSearch("");
});
showAddress();

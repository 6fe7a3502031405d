"use strict";
// The index's search. A card is shown if it has every word that was typed, and every value that was chosen.
{
  const search = document.querySelector("search"), box = search.querySelector("input");
  const cards = all(".entry"), selects = all("select", search), fold = document.querySelector("#finished > details");
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const filter = () => {
    const words = plain(box.value).split(/\s+/).filter(Boolean), chosen = selects.filter((select) => select.value);
    const narrowed = words.length + chosen.length > 0;
    for (const card of cards) {
      const text = plain(card.dataset.words), facets = JSON.parse(card.dataset.facets);
      const hasWords = words.every((word) => text.includes(word));
      card.hidden = !hasWords || !chosen.every((select) => facets[select.name].includes(select.value));
    }
    all("main > section").forEach((section) => (section.hidden = narrowed && !section.querySelector(".entry:not([hidden])")));
    if (fold) fold.open = narrowed;
    const shown = cards.filter((card) => !card.hidden).length;
    search.querySelector("output").textContent = narrowed ? `${shown} of ${cards.length}` : "";
  };
  search.addEventListener("input", filter);
  search.hidden = false;
}

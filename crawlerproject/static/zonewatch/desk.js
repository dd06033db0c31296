// A box that ticks all boxes of one name, and a count of those that are ticked.
"use strict";
for (const all of document.querySelectorAll("[data-ticks]")) {
  const boxes = [...all.form.querySelectorAll(`[name="${all.dataset.ticks}"]`)];
  const counter = all.form.querySelector(`[data-counts="${all.dataset.ticks}"]`);
  all.form.addEventListener("change", (event) => {
    if (event.target === all) boxes.forEach((box) => (box.checked = all.checked));
    const ticked = boxes.filter((box) => box.checked).length;
    all.checked = ticked > 0 && ticked === boxes.length;
    counter.textContent = `${ticked} ticked`;
  });
}

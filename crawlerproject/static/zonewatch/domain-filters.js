// Offers the values of a label, or the registrars. They take time to find, so they are fetched when a filter is opened.
"use strict";

for (const filter of document.querySelectorAll("details[data-values]")) {
  const label = filter.querySelector("select");
  const currentName = () => (label ? label.value : "registrar");

  const offerValues = async () => {
    const name = currentName();
    const list = filter.querySelector("datalist");
    list.replaceChildren();
    if (!name) return;
    const response = await fetch(`${filter.dataset.values}?${new URLSearchParams({ of: name })}`);
    const values = response.ok ? (await response.json()).values : [];
    if (name === currentName()) {
      list.replaceChildren(...values.map((value) => new Option("", value)));
    }
  };

  filter.addEventListener("toggle", () => filter.open && offerValues());
  label?.addEventListener("change", offerValues);
}

"use strict";

function sortBy(heading) {
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.ariaSort] ?? heading.dataset.first;
  // The served page has more rows than it shows, so it cancels this and has its server sort them.
  const asked = new CustomEvent("sort", { bubbles: true, cancelable: true, detail: order });
  if (!heading.dispatchEvent(asked)) return;

  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = order;
  const isNumber = heading.classList.contains("number");
  const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const sign = order === "ascending" ? 1 : -1;
  const isBlank = (key) => key === "" || Number.isNaN(key);
  const keyOf = (body) => {
    const text = body.rows[0].cells[heading.cellIndex].textContent.trim();
    return isNumber ? parseFloat(text) : text;
  };
  // Each variant is a <tbody>, so that an open profile moves with its row.
  const table = heading.closest("table");
  const rows = [...table.tBodies].map((body) => [keyOf(body), body]);
  rows.sort(([a], [b]) => isBlank(a) - isBlank(b) || (isBlank(a) ? 0 : sign * compare(a, b)));
  table.append(...rows.map(([, body]) => body));
}

function toggleProfile(button) {
  const body = button.closest("tbody");
  const opening = button.ariaExpanded !== "true";
  button.ariaExpanded = String(opening);
  if (!opening) return body.rows[1].remove();

  const cell = body.insertRow().insertCell();
  cell.colSpan = body.rows[0].cells.length;
  cell.className = "drawing";
  const embedded = body.querySelector("template");
  if (embedded) cell.append(embedded.content.cloneNode(true));
  // A report file has buttons only where it has drawings; the served page listens for this.
  else cell.dispatchEvent(new CustomEvent("profile", { bubbles: true, detail: JSON.parse(body.dataset.variant) }));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".variants th button")) sortBy(target.parentElement);
  if (target.matches("button.profile")) toggleProfile(target);
});

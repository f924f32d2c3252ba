"use strict";

// Each variant is a <tbody>, so that an open profile moves with its row.
function sortBy(heading) {
  const table = heading.closest("table");
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.ariaSort] ?? heading.dataset.first ?? "ascending";
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = order;

  const compare = heading.classList.contains("number")
    ? (a, b) => a - b
    : new Intl.Collator("en", { numeric: true }).compare;
  const sign = order === "ascending" ? 1 : -1;
  const rows = [...table.tBodies].map((body) => [body.rows[0].cells[heading.cellIndex].textContent.trim(), body]);
  rows.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b)); // blanks go last
  table.append(...rows.map(([, body]) => body));
}

async function toggleProfile(button) {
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

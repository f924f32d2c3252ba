"use strict";

// A release can be copied to any host, so only the browser knows its address.
const folder = new URL(".", location.href);
const place = folder.protocol === "file:" ? decodeURIComponent(folder.pathname) : folder.href;
const hub = new URL("hub/hub.txt", folder).href;

for (const word of document.querySelectorAll(".database")) word.textContent = `'${place.replaceAll("'", "'\\''")}'`;
for (const address of document.querySelectorAll(".hub-address")) address.textContent = hub;
for (const link of document.querySelectorAll("a.ucsc")) link.href += `&hubUrl=${encodeURIComponent(hub)}`;
for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
if (["", "localhost", "127.0.0.1", "[::1]"].includes(folder.hostname)) {
  for (const note of document.querySelectorAll(".local")) note.hidden = false;
}

for (const button of document.querySelectorAll(".copyable button")) {
  button.addEventListener("click", () => {
    // navigator.clipboard would need HTTPS, which a laboratory's server often lacks.
    getSelection().selectAllChildren(button.previousElementSibling);
    if (document.execCommand("copy")) button.textContent = "Copied";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

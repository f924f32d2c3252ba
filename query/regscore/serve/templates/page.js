const form = document.querySelector("form");
const errorBox = document.querySelector("#error");
const statusLine = document.querySelector("#status");

async function post(url, body, headers = {}) {
  const response = await fetch(url, { method: "POST", body, headers });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function busy(message, work) {
  const buttons = form.querySelectorAll("button");
  errorBox.hidden = true;
  statusLine.textContent = message;
  buttons.forEach((button) => (button.disabled = true));
  try {
    await work();
  } catch (error) {
    errorBox.textContent = error.message // the command line's remedies, in this page's terms
      .replace("--sample", "the Sample box")
      .replace(/add --assembly (\S+)/, 'tick "This file is on $1"');
    errorBox.hidden = false;
  }
  statusLine.textContent = "";
  buttons.forEach((button) => (button.disabled = false));
}

function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

async function rank(format) {
  const [file] = document.querySelector("#vcf").files;
  const main = document.querySelector("main");
  // The last patient's list must never stay beside the next one's file name or error.
  if (format === "page") main.replaceChildren();
  if (file.size > form.dataset.maxUpload) throw new Error(`${file.name} is over the upload limit: use regscore rank.`);

  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  query.set("name", file.name);
  query.set("format", format);
  const response = await post(`api/rank?${query}`, file);
  if (format !== "page") return save(await response.blob(), `${file.name}.ranked.${format}`);
  main.replaceWith(new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main"));
  document.querySelector(".toolbar").scrollIntoView();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  busy("Ranking…", () => rank(event.submitter.value));
});

document.querySelector("#gene-file").addEventListener("change", ({ target: { files: [file] } }) => {
  if (!file) return;
  busy("Reading genes…", async () => {
    const response = await post(`api/genes?${new URLSearchParams({ name: file.name })}`, file);
    form.elements.genes.value = (await response.json()).names.join("\n");
  });
});

document.addEventListener("profile", async ({ target: cell, detail: [chrom, pos, ref, alt, end] }) => {
  try {
    const variant = JSON.stringify({ chrom, pos, ref, alt, end });
    const response = await post("api/profile", variant, { "Content-Type": "application/json" });
    cell.innerHTML = await response.text();
  } catch (error) {
    cell.className = "error";
    cell.textContent = error.message;
  }
});

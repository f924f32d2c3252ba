const viewForm = element("#view");
const ranking = new Task(element("#status"), element("#error"));
const saving = new Task(element("#save-status"), element("#error"));
// The server's key for the ranking, the sort that was asked for, and the view that is on screen.
let key, order, shown;
let updated; // Save waits for a view that is on its way

function forget() {
  ranking.cancel();
  saving.cancel();
  if (key) fetch(`page/rankings/${key}`, { method: "DELETE", keepalive: true }).catch(() => {});
  [key, order, shown] = [null, {}, {}];
  element("main").replaceChildren();
  viewForm.reset();
  viewForm.hidden = true;
}

async function upload(signal) {
  const { parameters, body } = await rankingRequest();
  const answer = await ask("api/rank", parameters, { method: "POST", body, signal });
  key = answer.headers.get("Ranking");
  return answer;
}

/** The server holds a ranking only for a while. After that, the file is ranked again. */
async function fetchView(view, format, signal) {
  const get = () => ask(`page/rankings/${key}`, { ...view, format }, { signal });
  return get().catch((error) => (error.status === 410 ? upload(signal).then(get) : Promise.reject(error)));
}

async function toShow({ body }, view) {
  const main = new DOMParser().parseFromString(await body.text(), "text/html").querySelector("main");
  return () => {
    element("main").replaceWith(main);
    shown = view;
    viewForm.hidden = false;
  };
}

function showView() {
  const view = { ...Object.fromEntries([...new FormData(viewForm)].filter(([, value]) => value.trim())), ...order };
  return ranking.run("Updating…", async (signal) => toShow(await fetchView(view, "page", signal), view));
}

function save(format) {
  const stem = fileOf(fields.vcf).name.replace(/(\.(vcf|bcf|tsv|csv|txt|b?gz))+$/i, "");
  const download = [stem, fields.sample.value, "ranked", format].filter(Boolean).join(".");
  saving.run("Saving…", async (signal) => {
    await updated;
    const { body } = await fetchView(shown, format, signal);
    return () => {
      const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(body), download });
      link.click();
      URL.revokeObjectURL(link.href);
    };
  });
}

// A list must never stay beside a file, a gene or a filter that it was not made with.
form.addEventListener("input", forget);
addEventListener("pagehide", forget);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  forget();
  ranking.run("Ranking…", async (signal) => {
    const show = await toShow(await upload(signal), {});
    return () => {
      show();
      viewForm.scrollIntoView();
    };
  });
});

viewForm.addEventListener("change", () => (updated = showView()));
viewForm.addEventListener("submit", (event) => event.preventDefault());
viewForm.addEventListener("click", ({ target }) => target.dataset.save && save(target.dataset.save));

document.addEventListener("sort", (event) => {
  event.preventDefault();
  order = { sort: event.target.dataset.column, descending: event.detail === "descending" };
  updated = showView();
});

document.addEventListener("profile", async ({ target: cell, detail: [chrom, pos, ref, alt, end] }) => {
  try {
    const options = { method: "POST", body: JSON.stringify({ chrom, pos, ref, alt, end }) };
    cell.innerHTML = await (await ask("api/profile", {}, options)).body.text();
  } catch (error) {
    cell.className = "error";
    cell.textContent = error.message;
  }
});

forget();

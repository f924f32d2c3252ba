const form = element("#rank");
const fields = form.elements;
const readingFile = new Task(element("#file-status"), element("#error"));
const readingGenes = new Task(element("#genes-status"), element("#genes-error"));
const fileOf = (input) => input.files[0];
const pedText = async () => (await fileOf(fields.ped)?.text()) ?? "";
// Rank waits for these, so that a quick click gets the same filters as a slow one.
let fileRead, genesRead;

function offer(select, blank, names, chosen) {
  select.replaceChildren(new Option(blank, ""), ...names.map((name) => new Option(name, name)));
  select.value = chosen ?? "";
  select.disabled = !names.length;
}

function offerChoices({ samples = [], sample, frequency_fields = [], frequency_field }) {
  offer(fields.sample, samples.length ? "Choose…" : "none", samples, sample);
  offer(fields.frequency_field, "none: keep common variants", frequency_fields, frequency_field);
  showFrequencyLimit();
}

// A limit without a field would filter nothing.
function showFrequencyLimit() {
  fields.max_frequency.disabled = fields.max_frequency.parentElement.hidden = !fields.frequency_field.value;
}

/** Ask what the file's header has, and let `show` put that in the form. */
function readFile(show) {
  const file = fileOf(fields.vcf);
  if (!file) return readingFile.cancel();
  fileRead = readingFile.run("Reading the header…", async (signal) => {
    const body = file.slice(0, form.dataset.headBytes);
    const found = await jsonOf(await ask("page/header", { name: file.name, ped: await pedText() }, { method: "POST", body, signal }));
    return () => show(found);
  });
}

// Nothing that was said of the last file holds for a new one.
function startOver() {
  if (fields.assembly) fields.assembly.checked = false;
  offerChoices({});
  readFile(offerChoices);
}

/** The form as `api/rank` takes it. A gene file leads the body, so that its ratings arrive too. */
async function rankingRequest() {
  await Promise.all([fileRead, genesRead]);
  const file = fileOf(fields.vcf);
  if (file.size > form.dataset.maxUpload) throw new Error(`${file.name} is over the upload limit: use regscore rank.`);
  const data = new FormData(form);
  const geneFile = fileOf(fields["gene-file"]);
  const parameters = {
    ...Object.fromEntries([...data].filter(([, value]) => value.trim())),
    ...(geneFile && { genes: "", gene_bytes: geneFile.size }),
    inheritance: data.getAll("inheritance").join(),
    ped: await pedText(),
    name: file.name,
    format: "page",
  };
  return { parameters, body: geneFile ? new Blob([geneFile, file]) : file };
}

fields.vcf.addEventListener("change", startOver);
fields.frequency_field.addEventListener("change", showFrequencyLimit);
fields.genes.addEventListener("input", () => {
  fields["gene-file"].value = "";
  readingGenes.cancel();
});

fields.ped.addEventListener("change", () => {
  // The header may not have been read yet. If it has, the frequency field that was chosen stays.
  const chosen = !fields.frequency_field.disabled && { frequency_field: fields.frequency_field.value };
  element("#remove-ped").hidden = !fileOf(fields.ped);
  readFile((found) => offerChoices({ ...found, ...chosen }));
});

element("#remove-ped").addEventListener("click", () => {
  fields.ped.value = "";
  for (const type of ["input", "change"]) fields.ped.dispatchEvent(new Event(type, { bubbles: true }));
});

fields["gene-file"].addEventListener("change", () => {
  const file = fileOf(fields["gene-file"]);
  fields.genes.value = "";
  if (!file) return readingGenes.cancel();
  genesRead = readingGenes.run("Reading genes…", async (signal) => {
    const { names } = await jsonOf(await ask("api/genes", { name: file.name }, { method: "POST", body: file, signal }));
    return () => (fields.genes.value = names.join("\n"));
  });
});

startOver(); // a browser may restore the form after a reload

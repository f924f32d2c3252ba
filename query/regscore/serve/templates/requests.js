const element = (selector) => document.querySelector(selector);

// The server's remedies are the command line's. These are the same in this page's terms.
const REMEDIES = [
  [/choose one of .* with --sample/, "choose one in the Sample list"],
  [/add --assembly (\S+)/, 'tick "This file is on $1"'],
  ["leave out --frequency-field", "choose no frequency field"],
  ["leave out --inheritance", "tick no kind of inheritance"],
  ["leave out --ped", "remove the PED file"],
  ["give --ped", "choose a PED file"],
];

// An answer without our JSON comes from a proxy in between, or from a fault in the server.
function unexplained(status) {
  if (status === 413) return "The file is too large for this server, or for a proxy in front of it. Use regscore rank, or raise that limit.";
  if (status === 414 || status === 431) return "The gene list or the PED file is too long for a proxy in front of this server. Give the genes as a file.";
  return `The server, or a proxy in front of it, failed (status ${status}). Try again, or see its log.`;
}

/** Fetch an answer whole. Every failure is an Error whose message a user can act on. */
async function ask(path, parameters = {}, options = {}) {
  const query = new URLSearchParams(parameters);
  let response, body;
  try {
    response = await fetch(query.size ? `${path}?${query}` : path, options);
    body = await response.blob();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The connection to the server was lost. Check that it is running and that the file has not changed, and try again.");
  }
  if (response.ok) return { body, headers: response.headers };
  const detail = await body.text().then((text) => JSON.parse(text).detail).catch(() => null);
  const message = typeof detail === "string" ? REMEDIES.reduce((text, pair) => text.replace(...pair), detail) : unexplained(response.status);
  throw Object.assign(new Error(message), { status: response.status });
}

const jsonOf = async ({ body }) => JSON.parse(await body.text());

/** One kind of work. Starting or cancelling it ends the last, so that a late answer is never shown. */
class Task {
  #controller = new AbortController();

  constructor(statusLine, errorBox) {
    Object.assign(this, { statusLine, errorBox });
  }

  cancel() {
    this.#controller.abort();
    this.statusLine.textContent = "";
    this.errorBox.hidden = true;
  }

  /** `work` asks the server, and returns a function that shows the answer. */
  async run(message, work) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    this.statusLine.textContent = message;
    const show = await work(signal).catch((error) => () => {
      this.errorBox.textContent = error.message;
      this.errorBox.hidden = false;
    });
    if (signal.aborted) return;
    this.statusLine.textContent = "";
    show();
  }
}

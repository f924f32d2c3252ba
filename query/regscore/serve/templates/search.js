const searchForm = element("#search");
const searching = new Task(element("#search-status"), element("#search-error"));

function search(text) {
  searchForm.elements.text.value = text;
  element("#found").replaceChildren();
  if (!text.trim()) return searching.cancel();
  searching.run("Looking…", async (signal) => {
    const html = await (await ask("page/search", { text }, { signal })).body.text();
    return () => (element("#found").innerHTML = html);
  });
}

searchForm.addEventListener("submit", (event) => {
  event.preventDefault();
  search(searchForm.elements.text.value);
});

element("#found").addEventListener("click", ({ target }) => {
  if (target.matches("button.link")) search(target.textContent);
});

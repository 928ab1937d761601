// Keeps what was typed in a form with `data-keep` until it has been received, through reloads and other forms' sending.

for (const form of document.querySelectorAll("form[data-keep]")) {
  const key = `attnlab unsent ${form.dataset.keep}`;
  const fields = [...form.querySelectorAll("textarea, select, input:not([type=hidden], [type=checkbox])")];
  const keep = (wasSent) => sessionStorage.setItem(key, JSON.stringify({ values: fields.map(({ value }) => value), wasSent }));
  const kept = JSON.parse(sessionStorage.getItem(key));
  if (kept?.wasSent && document.querySelector(".notice.success")) sessionStorage.removeItem(key);
  else if (kept) {
    fields.forEach((field, position) => (field.value = kept.values[position] ?? field.value));
    keep(false);
  }
  form.addEventListener("input", () => keep(false));
  form.addEventListener("submit", () => keep(true));
}

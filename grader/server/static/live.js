// Keeps the live page up to date, unless the reader has asked it not to.
const $ = (id) => document.getElementById(id);
const EVERY_MS = 5000;
const YEAR_SECONDS = 365 * 86400;

async function refresh() {
  if (!$("follow").checked || document.hidden) return;
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
  $("stale").textContent = fresh ? "" : "Out of date: the server cannot be reached, or you are signed out.";
  if (!fresh) return;
  const focused = $("live").contains(document.activeElement) && document.activeElement.id;
  $("live").replaceWith(fresh);
  if (focused) $(focused)?.focus({ preventScroll: true });
}

setInterval(refresh, EVERY_MS);

// In a cookie, so that the names are hidden before the next page is first drawn.
$("hide-names").addEventListener("change", ({ target }) => {
  document.cookie = `hide-names=1; path=/; samesite=lax; max-age=${target.checked ? YEAR_SECONDS : 0}`;
});

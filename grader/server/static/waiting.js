// Reloads a page that is waiting for the server's work, once the part of it called "watched" has changed.
const EVERY_MS = 2000;
const watched = (page) => page.getElementById("watched")?.textContent;

setInterval(async () => {
  if (document.hidden) return;
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  const fresh = watched(new DOMParser().parseFromString(html, "text/html"));
  if (fresh && fresh !== watched(document)) location.reload();
}, EVERY_MS);

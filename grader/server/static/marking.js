// Marking by keyboard. The form also works without this, a whole page at a time.

const $ = (id) => document.getElementById(id);
const button = (action) => document.querySelector(`button[value="${action}"]`);
let isSending = false;

addEventListener("submit", async (event) => {
  if (event.target.id !== "desk") return;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  const body = new FormData(event.target, event.submitter);
  body.set("csrfmiddlewaretoken", document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "");
  const html = await fetch(location.href, { method: "POST", body }).then((response) => response.text(), () => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  isSending = false;
  if (page.getElementById("answer")) {
    $("main").replaceWith(page.getElementById("main"));
    $("answer").focus({ preventScroll: true });
    scrollTo(0, 0); // Focusing a long answer would leave its start, and any warning above it, off the screen.
    return;
  }
  // What was typed stays on the page, to be sent again.
  const why = page.querySelector("[role=alert]")?.textContent ?? "The server cannot be reached.";
  $("unsent")?.remove();
  $("desk").before(Object.assign(document.createElement("p"), { id: "unsent", className: "notice error", role: "alert", textContent: `Not saved. ${why}` }));
  scrollTo(0, 0);
});

addEventListener("keydown", (event) => {
  const { key, target } = event, row = target.closest(".rubric-row");
  if (!target.closest("#desk") || event.altKey || event.repeat) return;
  const isTyping = target.matches("textarea, input:not([type=checkbox])"), items = document.getElementsByName("item");
  let act;
  if (key === "Escape") act = () => $("answer").focus();
  else if (key === "Enter" && row) act = () => row.querySelector("button").click();
  else if (key === "Enter" && (event.ctrlKey || event.metaKey || !target.matches("textarea, button, summary, a"))) act = () => button("save").click();
  else if (isTyping || event.ctrlKey || event.metaKey) return;
  else if (/^[1-9]$/.test(key)) act = () => items[key - 1]?.click();
  else if (key === "0") act = () => (items.forEach((item) => (item.checked = false)), ($("points").value = $("points").dataset.nothing));
  else {
    act = {
      p: () => ($("points").focus(), $("points").select()),
      c: () => $("comment").focus(),
      ArrowRight: () => button("skip")?.click(),
      ArrowLeft: () => button("back")?.click(),
    }[key.length === 1 ? key.toLowerCase() : key];
  }
  if (!act) return;
  event.preventDefault();
  if (!isSending) act(); // Or a key meant for the next answer would change this one.
});

$("answer").focus({ preventScroll: true });

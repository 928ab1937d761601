// Keeps a regrade request that has not been sent through a reload of its page, or a refusal.

const form = document.getElementById("regrade"), key = `attnlab regrade ${form.dataset.place}`, { item, text } = form.elements;
if (document.querySelector(".notice.success")) sessionStorage.removeItem(key); // It has just been received.
const unsent = JSON.parse(sessionStorage.getItem(key));
if (unsent && !text.value) [item.value, text.value] = unsent;
form.addEventListener("input", () => sessionStorage.setItem(key, JSON.stringify([item.value, text.value])));

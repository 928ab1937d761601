// Keeps a regrade request that has not been sent through a reload of its page.

const form = document.getElementById("regrade"), key = `attnlab regrade ${form.dataset.place}`, { item, text } = form.elements;
const unsent = JSON.parse(sessionStorage.getItem(key));
if (unsent && !text.value) [item.value, text.value] = unsent;
form.addEventListener("input", () => sessionStorage.setItem(key, JSON.stringify([item.value, text.value])));
form.addEventListener("submit", () => sessionStorage.removeItem(key)); // A refused form comes back with its text.

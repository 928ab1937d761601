// Talking to the server, and the few helpers that every part of a lesson's page uses.

export const $ = (id) => document.getElementById(id);
export const workspace = JSON.parse($("workspace").textContent);

/** Never throws. With no connection the status is 0, and `error` says so. */
export async function ask(path, body, patienceMs) {
  // Read each time, since signing in again in another tab changes it.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
  const headers = { Accept: "application/json", "X-CSRFToken": token, "X-Place": workspace.place };
  try {
    const signal = patienceMs && AbortSignal.timeout(patienceMs);
    const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal });
    const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}). Try again.` }));
    return { ...answer, status: answer.error && response.ok ? 0 : response.status }; // A proxy's page is no answer.
  } catch {
    return { status: 0, error: "The server cannot be reached." };
  }
}

/** Strings among the children become text. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Writes the line beside the Check and Hand in buttons. */
export function say(text, isError = false) {
  Object.assign($("said"), { textContent: text, className: isError ? "error" : "" });
}

/** Returns a function that calls `action` once it has not been called for a moment. */
export function soon(action) {
  let timer;
  return () => (clearTimeout(timer), (timer = setTimeout(action, 600)));
}

"use strict";
// Each question has an address. Its answer is fetched in place, so that the question can be cancelled meanwhile.
const byId = (id) => document.getElementById(id);
const UNREACHABLE = "abkit explore is no longer running. Start it again, and open the address that it prints.";
let asking = null;

function showWork(isWorking) {
  document.querySelector("main").ariaBusy = isWorking;
  byId("working").hidden = !isWorking;
}

function tell(text) {
  const message = Object.assign(document.createElement("p"), { className: "caution", role: "alert", textContent: text });
  byId("told")?.remove();
  message.id = "told";
  byId("question").after(message);
}

function replacePage(html) {
  const focused = document.activeElement?.id, wereOpen = byId("metrics").open;
  const main = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  if (!main) return tell(html);
  document.querySelector("main").replaceWith(main);
  document.title = `${main.dataset.title} · abkit`;
  byId("metrics").open = wereOpen;
  enliven(main);
  (byId(focused === "cancel" ? "" : focused) ?? byId("asked")).focus();
}

async function ask(address, isNew = true) {
  asking?.abort();
  const own = (asking = new AbortController());
  showWork(true);
  try {
    const html = await (await fetch(address, { signal: own.signal, headers: { "X-Part": "main" } })).text();
    if (isNew && address !== location.pathname + location.search) history.pushState(null, "", address);
    replacePage(html);
  } catch (error) {
    if (own === asking) tell(error.name === "AbortError" ? "Cancelled. The last answer is still shown." : UNREACHABLE);
  }
  if (own === asking) showWork(false);
}

function addressOf(form) {
  return "/?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
}

async function pin(form) {
  byId("done").textContent = await fetch(form.action, { method: "POST" }).then((sent) => sent.text(), () => UNREACHABLE);
}

async function copy() {
  getSelection().selectAllChildren(byId("command"));
  const copied = navigator.clipboard.writeText(byId("command").textContent);
  byId("done").textContent = await copied.then(() => "Copied.", () => "The command is selected. Copy it with Ctrl+C.");
}

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id === "pin") pin(event.target);
  else ask(addressOf(event.target));
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-ask]");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    ask(link.getAttribute("href"));
  }
  if (event.target.id === "cancel") asking?.abort();
  if (event.target.id === "copy") copy();
});
addEventListener("keydown", (event) => event.key === "Escape" && asking?.abort());
addEventListener("popstate", () => ask(location.pathname + location.search, false));

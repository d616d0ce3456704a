// Keeps each part of the page that is marked as live up to date. A card that has not changed is left
// alone, with what is typed in it.
const main = document.querySelector("main");

function merge(part, fresh) {
  const wanted = [...fresh.children].map((node) => {
    const old = node.id ? document.getElementById(node.id) : [...part.children].find((other) => other.isEqualNode(node));
    const same = old?.parentNode === part && (node.dataset.state ? old.dataset.state === node.dataset.state : old.isEqualNode(node));
    return same ? old : node;
  });
  const before = [...part.querySelectorAll("button")].map((button) => [button, button.getBoundingClientRect().top]);
  [...part.children].filter((node) => !wanted.includes(node)).forEach((node) => node.remove());
  wanted.forEach((node, i) => part.children[i] === node || part.insertBefore(node, part.children[i] ?? null));
  // A button that slides under a finger must not take a tap that was meant for another.
  if (before.some(([button, top]) => button.getBoundingClientRect().top !== top)) {
    part.classList.add("settling");
    setTimeout(() => part.classList.remove("settling"), 1000);
  }
}

async function update() {
  let fresh;
  try {
    const reply = await fetch(main.dataset.source, { signal: AbortSignal.timeout(20000) });
    fresh = reply.ok && new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {}
  document.getElementById("stale").hidden = Boolean(fresh);
  for (const part of fresh ? document.querySelectorAll(".live") : []) {
    merge(part, fresh.getElementById(part.id));
  }
}

async function tick() {
  if (!document.hidden) await update();
  setTimeout(tick, 3000);
}
setTimeout(tick, 1500);

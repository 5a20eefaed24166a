/**
 * What a live page runs in the browser. It fetches itself again and changes only the nodes that differ, so scrolling,
 * selected text and opened stacks stay as they are.
 */
export const LIVE_SCRIPT = `
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const old = [...node.childNodes], next = [...fresh.childNodes];
  next.forEach((child, index) => index < old.length ? patch(old[index], child) : node.append(child));
  for (const child of old.slice(next.length)) child.remove();
}

async function refresh() {
  const start = performance.now();
  try {
    if (!document.hidden) {
      const response = await fetch(location.origin + location.pathname + location.search);
      // A job that has left the history stays on the screen.
      if (response.status === 404) document.getElementById("live").textContent = "Not in the history";
      else if (!response.ok) throw new Error(response.statusText);
      else patch(document.body, new DOMParser().parseFromString(await response.text(), "text/html").body);
    }
  } catch {
    document.getElementById("live").textContent = "The application has ended or can't be reached";
  }
  // A page that is costly to make is asked for less often, which leaves the driver to its jobs.
  setTimeout(refresh, Math.min(5000, Math.max(1000, 30 * (performance.now() - start))));
}

setTimeout(refresh, 500);
`;

// Builds elements. Strings always become text nodes, so nothing in them is markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (value !== false && value !== undefined) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A node is known by its data-key, or else by its place among the siblings of its kind.
function byIdentity(parent) {
  const nodes = new Map(), counts = new Map();
  for (const node of parent.childNodes) {
    const kind = `${node.nodeName} ${node.dataset?.key}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    nodes.set(`${kind} ${counts.get(kind)}`, node);
  }
  return nodes;
}

function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeType === Node.TEXT_NODE) {
    shown.data = wanted.data;
    return;
  }
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  patchChildren(shown, wanted);
}

const isInUse = (node) => node.contains(document.activeElement) || node.contains(getSelection().anchorNode);

// Makes `shown` equal to `wanted` and keeps the nodes that it can, so that a refresh disturbs
// neither a selection, the focus, nor a scroll position. Moving a node would, so the others move
// around one that is in use.
export function patchChildren(shown, wanted) {
  const old = byIdentity(shown), fresh = byIdentity(wanted);
  for (const [identity, node] of old) if (!fresh.has(identity)) node.remove();
  let next = shown.firstChild;
  for (const [identity, node] of fresh) {
    const kept = old.get(identity);
    if (kept) patch(kept, node);
    if (kept && kept !== next && isInUse(kept))
      for (let passed = next; passed !== kept; passed = next) {
        next = passed.nextSibling;
        passed.remove();
      }
    if (kept === next) next = next.nextSibling;
    else shown.insertBefore(kept ?? node, next);
  }
}

// Screens describe themselves with h, and each redraw changes only what differs, so focus, selections and playing videos stay.
// A string only ever becomes a text node or an attribute's value. Nothing here parses markup.

/**
 * @typedef {object} Props
 * @property {string | number} [key] tells an element from its siblings when their order changes
 * @property {Record<string, string | number>} [style]
 * @property {(element: any) => void} [mounted] is called once the element is in the document
 * @property {(element: any) => void} [drawn] is called after each redraw
 * @typedef {Props & Record<string, unknown>} Attributes those that start with "on" are listeners, after which the page is redrawn
 * @typedef {{tag: string, attributes: Attributes, children: Child[]}} Description
 * @typedef {Description | string | number | false | null | undefined} Leaf
 * @typedef {Leaf | Children} Child
 * @typedef {{[index: number]: Child, length: number}} Children
 * @typedef {{node: Text | HTMLElement | SVGElement, attributes: Attributes, children: Map<string, Drawn>}} Drawn
 */

/**
 * Describes an element. Its name may carry classes, as in "p.muted.small".
 * @param {string} name
 * @param {Attributes | null} [attributes]
 * @param {...Child} children
 * @returns {Description}
 */
export function h(name, attributes, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  const all = [...classes, attributes?.class].filter(Boolean).join(" ");
  return { tag, attributes: { ...attributes, class: all || undefined }, children };
}

/** In a file's name, these would turn the words after it back to front. */
const directionControls = /[\u202a-\u202e\u2066-\u2069]/g;

/** @type {() => Child} */
let view = () => null;
/** @type {Map<string, Drawn>} */
let drawn = new Map();
/** @type {(() => void)[]} */
const pending = [];
let scheduled = false;

/** @param {() => Child} page */
export function mount(page) {
  view = page;
  redraw();
}

/** @param {() => void} [then] is called when that is done */
export function redraw(then) {
  if (then) pending.push(then);
  if (!scheduled) queueMicrotask(draw);
  scheduled = true;
}

function draw() {
  scheduled = false;
  /** @type {HTMLElement[]} */
  const focused = [];
  for (let at = document.activeElement; at && at !== document.body; at = at.parentElement) {
    if (at instanceof HTMLElement) focused.push(at);
  }
  drawn = patchChildren(document.body, drawn, [view()]);
  // Moving an element blurs it. Where it is gone, the focus stays as near as it can.
  if (document.activeElement === document.body) {
    const nearest = focused.find((element) => element.isConnected && !element.matches(":disabled"));
    if (nearest && nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest?.focus({ preventScroll: true });
  }
  for (const call of pending.splice(0)) call();
}

/**
 * Names each child by its key, or else by its place. An absent one keeps its place, so that those after it are not made anew.
 * @param {Child} child
 * @param {string} place
 * @returns {[string, Description | string][]}
 */
function flatten(child, place) {
  if (child === false || child === null || child === undefined || child === "") return [];
  if (typeof child !== "object") return [[place, String(child).replace(directionControls, "")]];
  if (!("tag" in child)) return Array.from(child).flatMap((each, index) => flatten(each, `${place}.${index}`));
  return [[`${child.attributes.key ?? place} ${child.tag}`, child]];
}

/**
 * @param {Element} parent
 * @param {Map<string, Drawn>} before
 * @param {Child[]} children
 */
function patchChildren(parent, before, children) {
  const wanted = new Map(flatten(children, ""));
  for (const [key, old] of before) if (!wanted.has(key)) old.node.remove();
  /** @type {Map<string, Drawn>} */
  const after = new Map();
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const item = before.get(key) ?? create(parent, child);
    if (item.node instanceof Text) {
      if (item.node.data !== child) item.node.data = /** @type {string} */ (child);
    } else if (typeof child !== "string") {
      item.children = patchChildren(item.node, item.children, child.children);
      patchAttributes(item.node, item.attributes, child.attributes);
      item.attributes = child.attributes;
    }
    if (item.node === next) next = item.node.nextSibling;
    else parent.insertBefore(item.node, next);
    after.set(key, item);
  }
  return after;
}

/**
 * @param {Element} parent
 * @param {Description | string} child
 * @returns {Drawn}
 */
function create(parent, child) {
  if (typeof child === "string") return { node: new Text(), attributes: {}, children: new Map() };
  const isDrawing = child.tag === "svg" || parent instanceof SVGElement;
  const node = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", child.tag) : document.createElement(child.tag);
  if (child.attributes.mounted) pending.push(() => child.attributes.mounted?.(node));
  return { node, attributes: {}, children: new Map() };
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {Attributes} before
 * @param {Attributes} after
 */
function patchAttributes(element, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (name === "key" || name === "mounted") continue;
    if (name === "drawn") {
      pending.push(() => after.drawn?.(element));
    } else if (name === "style") {
      for (const [property, setting] of Object.entries(after.style ?? {})) element.style.setProperty(property, String(setting));
    } else if (name.startsWith("on")) {
      Reflect.set(element, name, typeof value === "function" ? (/** @type {Event} */ event) => listen(value, event) : null);
    } else if (name === "value" || name === "checked") {
      // The user changes these too, so they are compared with the element itself.
      if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (value !== before[name]) {
      if (value === undefined || value === false) element.removeAttribute(name);
      else element.setAttribute(name, value === true ? "" : String(value));
    }
  }
}

/**
 * @param {Function} listener
 * @param {Event} event
 */
function listen(listener, event) {
  listener(event);
  redraw();
}

// All text reaches the page through textContent, so that users' text stays text.

export const find = (selector, within = document) => within.querySelector(selector);

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Sets the text of each descendant whose `data-text` names one of `texts`. */
export function fill(within, texts) {
  for (const [name, text] of Object.entries(texts)) write(find(`[data-text=${name}]`, within), text);
}

const made = new WeakMap();

/**
 * Shows one copy of the list's template an item. An item keeps its element for as long as its
 * key stays, so that a refresh never swallows a tap or what is being typed.
 */
export function repeat(list, items, keyOf, update) {
  const template = find(":scope > template", list);
  const old = made.get(list) ?? new Map();
  const fresh = () => document.importNode(template.content.firstElementChild, true);
  const keys = items.map((item) => JSON.stringify(keyOf(item)));
  const now = new Map(keys.map((key) => [key, old.get(key) ?? fresh()]));
  for (const [key, element] of old) if (!now.has(key)) element.remove();
  let previous = template;
  items.forEach((item, i) => {
    const element = now.get(keys[i]);
    if (element !== previous && previous.nextElementSibling !== element) previous.after(element);
    update(element, item);
    previous = element;
  });
  made.set(list, now);
}

/** Shows those of an element's named buttons that have a handler, and hides the rest. */
export function offer(within, handlers) {
  for (const [name, onclick] of Object.entries(handlers)) {
    Object.assign(find(`button[name=${name}]`, within), { hidden: !onclick, onclick: onclick || null });
  }
}

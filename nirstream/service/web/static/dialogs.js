// Questions to the operator.

import { fill, find, repeat } from "./dom.js";

/**
 * Resolves to the dialog's fields, or to null if it is cancelled. They start as `values`, and those
 * named in `without` are left out. With `accept`, the dialog and all that was typed into it stay
 * until that resolves to true.
 */
export function ask(dialog, { texts = {}, values = {}, without = [], accept = () => true }) {
  const form = find("form", dialog);
  let answer = null;
  form.reset();
  fill(dialog, texts);
  for (const field of form.querySelectorAll("label [name]")) {
    field.disabled = field.closest("label").hidden = without.includes(field.name);
    if (Object.hasOwn(values, field.name)) field.value = values[field.name];
  }
  find("[name=cancel]", form).onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form, event.submitter));
    if (!(await accept(fields))) return;
    answer = fields;
    dialog.close();
  };
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(answer);
  });
}

/** `options` are pairs of a label and a value. Resolves to the value, or to null if cancelled. */
export async function choose(title, question, options) {
  const dialog = find("#ask-choice");
  repeat(find(".options", dialog), options, (option) => option, (button, option) => {
    Object.assign(button, { textContent: option[0], value: options.indexOf(option) });
  });
  const answer = await ask(dialog, { texts: { title, question } });
  return answer && options[answer.option][1];
}

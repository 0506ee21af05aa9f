// The page's elements. Text only ever enters through text nodes, so a name cannot become markup.

const DISARM_MS = 3000;

export const $ = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function row(name, note, ...buttons) {
  return element("li", element("span", name, element("small", note)), ...buttons);
}

// Asks by a second tap, since a dialog would cover the Stop button.
export function deleteButton(name, onDelete) {
  const button = Object.assign(element("button", "Delete"), { className: "quiet" });
  button.ariaLabel = `Delete ${name}`;
  const arm = (armed) => {
    button.textContent = armed ? "Tap to confirm" : "Delete";
    button.classList.toggle("armed", armed);
  };
  button.onclick = () => {
    if (button.classList.contains("armed")) return onDelete();
    arm(true);
    setTimeout(() => arm(false), DISARM_MS);
  };
  return button;
}

export function jobButton(label, name, onTap) {
  const button = Object.assign(element("button", label), { className: "primary", onclick: onTap });
  button.ariaLabel = `${label} ${name}`;
  button.dataset.job = "";
  return button;
}

// Making elements, and writing numbers.

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 2 : 0 });
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (part, whole) => `${Math.round(100 * part / whole)}%`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// Strings become text nodes, so nothing from the inputs is ever parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

// The key lets the focus find its way back after a redraw.
function button(className, key, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.dataset.key = key;
  made.addEventListener("click", action);
  return made;
}

const withKey = (key) => all("[data-key]").find((candidate) => candidate.dataset.key === key);

const SIGNS = { good: ["✓", "fine"], doubt: ["!", "warning"], bad: ["✗", "problem"] };

function sign(tone) {
  const made = element("span", `sign ${tone}`, SIGNS[tone][0]);
  made.setAttribute("role", "img");
  made.setAttribute("aria-label", SIGNS[tone][1]);
  return made;
}

"use strict";

const FEW_CLASSES = 10;
const LONG_CELL = 30;
const POLL_MS = 1500;

const $ = (selector) => document.querySelector(selector);
const whole = (number) => Math.round(number).toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

// A duplicated tab inherits its storage, so only a reload keeps the tab's name.
const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
const tab = (isReload && sessionStorage.tab) || crypto.randomUUID();
sessionStorage.tab = tab;

let state = null;
let isWaiting = false;
let poll = null;

// Cells only ever become text nodes, never markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

async function send(action, fields, report) {
  // A key that comes before the next row is shown would answer a row unseen.
  if (isWaiting) return;
  isWaiting = true;
  try {
    const response = await fetch(action, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ tab, ...fields }),
    });
    if (response.status === 409) throw new RangeError((await response.json()).error);
    if (!response.ok) throw new Error(response.statusText);
    state = await response.json();
    $("#problem").hidden = true;
    $("#last").textContent = state.done ? report : "There is nothing to undo.";
    show();
  } catch (error) {
    const stopped = "The review has stopped. Run labelsieve review again, and open its new address.";
    $("#problem").textContent = `That may not be saved. ${error instanceof RangeError ? error.message : stopped}`;
    $("#problem").hidden = false;
  } finally {
    isWaiting = false;
  }
}

function answer(choice) {
  const { code, suspect } = state.question;
  const said = state.classes[choice] ?? (choice === "none" ? "none of these" : choice);
  const copies = $("#copies input").checked;
  send("answer", { code, answer: choice, copies }, `Saved as ${said}: ${nameOf(suspect.shown)}`);
}

function nameOf(shown) {
  return shown.id ?? `row ${shown.row}`;
}

function showStream() {
  $("#found").textContent = `${whole(state.found)} found`;
  $("#answered").textContent = `in ${whole(state.answered)} answers`;
  $("#rate").textContent = `${whole(state.applied)} learned`;
  $("#interval").textContent = "answers reach the model while learn runs";
  $("#outlook").textContent = `${whole(state.open)} open`;
  $("#left").textContent = "the newest come first";
  $("#finished").textContent = "Waiting for the next question";
  clearTimeout(poll);
  if (!state.question) poll = setTimeout(() => send("next", {}, $("#last").textContent), POLL_MS);
}

function showAudit() {
  const { rate } = state;
  $("#found").textContent = `${whole(rate.found)} found`;
  $("#answered").textContent = `in ${whole(rate.answered)} of ${whole(rate.labelled)} rows`
    + (state.sent ? `; ${whole(state.sent)} more are exported` : "");
  const next = `the next ${state.next_reviews} may find ${whole(state.expected_finds)}`;
  if (!rate.answered) {
    const hasFloor = Math.round(state.errors_revealed) > 0;
    $("#rate").textContent = hasFloor ? `At least ${percent(state.error_rate_revealed)}` : "Rate unknown";
    $("#interval").textContent = `${hasFloor ? "look wrong: only a floor" : "the data sets a floor of 0"}, until you check rows here`;
    $("#outlook").textContent = "Errors left";
    $("#left").textContent = "are estimated from your first answer on";
    return;
  }
  $("#rate").textContent = `${rate.low === rate.high ? "" : "About "}${percent(rate.estimate)} wrong`;
  $("#interval").textContent = `95% sure of ${percent(rate.low)} to ${percent(rate.high)}`;
  $("#outlook").textContent = `About ${whole(state.errors_left)} left`;
  $("#left").textContent = state.goal === "fix"
    ? "wrong after clean --suspects relabel, by estimate"
    : `to find, by estimate (${whole(rate.left_low)} to ${whole(rate.left_high)})${state.next_reviews ? `; ${next}` : ""}`;
}

// No score is shown, since its change after an answer would tell what a model said.
function showEvaluation() {
  $("#found").textContent = `${whole(state.checked)} checked`;
  $("#answered").textContent = `of ${whole(state.rows)} rows`
    + (state.sent ? `; ${whole(state.sent)} more are exported` : "");
  $("#rate").textContent = `${whole(state.unsure)} unsure`;
  $("#interval").textContent = "each widens the intervals";
  $("#outlook").textContent = "Blind check";
  $("#left").textContent = "labels, predictions and scores are hidden";
}

function show() {
  const { question } = state;
  $("#name").textContent = state.name;
  if (state.rate) showAudit();
  else if ("checked" in state) showEvaluation();
  else showStream();
  $("#finished").hidden = Boolean(question);
  $("#question").hidden = !question;
  if (question) {
    showRow(question.suspect);
    showAnswers(question);
    scrollTo(0, 0);
  }
}

function showRow({ shown, p_wrong, rivals = [], nearest = [] }) {
  const chance = p_wrong > 0.99 ? "over 99%" : percent(p_wrong);
  $("#which").textContent = nameOf(shown) + (p_wrong === undefined ? "" : ` · ${chance} likely wrong`);
  $("#picture").hidden = !shown.picture;
  if (shown.picture) $("#picture").src = shown.picture;
  $("#cells").replaceChildren(...shown.cells.map(([name, text]) =>
    element("div", text.length > LONG_CELL ? "long" : "", element("dt", "", name), element("dd", "", text))));
  $("#evidence").replaceChildren(
    ...others("Equal rows with another label", rivals, shown.label),
    ...others("The most similar rows, with their given labels", nearest, shown.label));
}

function others(title, rows, label) {
  if (!rows.length) return [];
  const items = rows.map((row) => {
    const name = element("b", row.label === label ? "true" : "estimated", row.label);
    if (row.picture) {
      return element("li", "", Object.assign(new Image(), { src: row.picture, alt: nameOf(row) }), name);
    }
    const cells = row.cells.map(([column, text]) => element("span", "cell", element("i", "", column), ` ${text} `));
    return element("li", "", name, element("span", "", ...cells));
  });
  return [element("p", "soft", title), element("ul", rows[0].picture ? "others pictures" : "others", ...items)];
}

function showAnswers({ suspect, likeliest, copies }) {
  const { classes } = state;
  for (const [button, name] of [[$("#keep"), suspect.shown.label], [$("#accept"), suspect.suggested]]) {
    button.hidden = !("suggested" in suspect);
    button.querySelector("b").textContent = name;
    button.onclick = () => answer(classes.indexOf(name));
  }
  // With few classes each keeps its key. A class that is a digit has that digit.
  const listed = classes.length > FEW_CLASSES ? likeliest : classes.map((_, code) => code);
  const areDigits = classes.every((name) => /^\d$/.test(name));
  $("#classes").replaceChildren(...listed.map((code, place) => {
    const key = areDigits ? classes[code] : String((place + 1) % 10);
    const button = areDigits ? element("button", "", key) : element("button", "", element("kbd", "", key), " ", classes[code]);
    button.dataset.key = key;
    button.onclick = () => answer(code);
    return button;
  }));
  $("#search").hidden = classes.length <= FEW_CLASSES;
  $("#all-classes").append(...classes.slice($("#all-classes").children.length).map((name) => new Option(name, name)));
  $("#copies").hidden = !copies;
  $("#copies input").checked = false;
  $("#copies span").textContent = `Also answer ${whole(copies)} equal ${copies === 1 ? "row" : "rows"}`;
}

function searchKey(event) {
  const box = event.target;
  const typed = box.value.trim();
  const starting = state.classes.filter((name) => name.toLowerCase().startsWith(typed.toLowerCase()));
  const name = state.classes.includes(typed) ? typed : starting.length === 1 ? starting[0] : null;
  if (event.key === "Enter" && name !== null) answer(state.classes.indexOf(name));
  else if (event.key !== "Escape") return;
  box.value = "";
  box.blur();
}

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || !event.key) return;
  if (event.target === $("#search input")) return searchKey(event);
  const key = event.key.toLowerCase();
  const control = key === "/" ? $("#search input") : [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  if (control?.checkVisibility()) {
    event.preventDefault();
    if (key === "/") control.focus();
    else control.click();
  }
});
$("#unsure").onclick = () => answer("unsure");
$("#none").onclick = () => answer("none");
$("#undo").onclick = () => send("undo", {}, "Undone.");
send("next", {}, "");

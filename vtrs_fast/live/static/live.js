// The stream of fixes, the list and the rooms. Names reach the page only as text.
"use strict";

const STALE_SECONDS = 60;
const SILENT_SECONDS = 30; // the server speaks every ten
const MOST_LISTED = 200;
const MOST_IN_A_ROOM = 12;
const FEW_ROOMS = 40; // as in a house, whose floors then show together
const COLOURS = ["#1f6feb", "#d9480f", "#2b8a3e", "#ae3ec9", "#0c8599", "#d6336c", "#b07d00", "#7048e8"];

const $ = (id) => document.getElementById(id);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const plans = new Map();
const devices = new Map();
let sorted = null; // the devices by name, until one comes or goes
let site = { storeys: [] };
let storey = null;
let chosen = null; // a device's name
let showsRooms = false;
let isWaitingForSomeone = true; // until then, the floor is nobody's choice
let isChoosingFloor = false; // a change to an open menu would close it
let isChanged = true;
let connection = null;

const floorMap = new FloorMap($("map"), (device) => choose(device?.device ?? null));

// The token travels in the address's fragment, which no server sees, and stays in this tab.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", location.pathname);
  }
  return token;
}

function askForToken(why) {
  $("why").textContent = why;
  setState("locked");
  if (!$("login").open) $("login").showModal();
}

async function get(path, signal) {
  const token = sessionStorage.getItem("token").replace(/[^!-~]/g, "?"); // or fetch would throw
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(path, { headers, signal });
  if (!response.ok) throw Object.assign(new Error(response.statusText), { code: response.status });
  return response;
}

function setState(text) {
  $("state").textContent = text;
  $("state").className = text;
}

async function connect() {
  connection?.abort();
  const own = (connection = new AbortController());
  if (!sessionStorage.getItem("token")) {
    return askForToken("It is what vtrs live printed, or the value of VTRS_TOKEN.");
  }
  $("login").close();
  let watchdog;
  const heard = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => own.abort(), SILENT_SECONDS * 1000);
  };
  let state = "offline";
  try {
    heard();
    // EventSource cannot send a header.
    const events = await get("v1/events", own.signal);
    await loadSite(own.signal);
    forgetAll();
    setState("live");
    const reader = events.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", part; !(part = await reader.read()).done; heard()) {
      const texts = (rest + part.value).split("\n\n");
      rest = texts.pop();
      for (const text of texts) await take(text, own.signal);
    }
  } catch (error) {
    if (error.code === 401 && connection === own) {
      forgetAll();
      return askForToken("That token was refused. Without VTRS_TOKEN, each start makes a new one.");
    }
    if (error.code === 429) state = "too many viewers";
  } finally {
    clearTimeout(watchdog);
    own.abort();
  }
  if (connection !== own) return;
  setState(state);
  setTimeout(() => connection === own && connect(), 2000);
}

function forgetAll() {
  devices.clear();
  sorted = null;
  isChanged = true;
}

function take(text, signal) {
  if (text.startsWith("event: model")) return loadSite(signal);
  if (text.startsWith(":")) return;
  const fix = JSON.parse(text.slice(text.indexOf("data: ") + 6));
  isChanged = true;
  if (text.startsWith("event: gone")) {
    devices.delete(fix.device);
    sorted = null;
    return;
  }
  if (!devices.has(fix.device)) {
    const hash = [...fix.device].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 65521, 0);
    devices.set(fix.device, { trail: [], colour: COLOURS[hash % COLOURS.length] });
    sorted = null;
  }
  const device = Object.assign(devices.get(fix.device), fix);
  device.seen = Date.now() - 1000 * fix.age;
  device.storey = fix.status === "no_known_ap" ? null : keyOf(fix);
  if (!fix.trail) {
    if (fix.x !== null) device.trail.push([fix.x, fix.y]);
    device.trail.splice(0, device.trail.length - fix.trail_length);
  }
}

const isSmall = () => site.storeys.flatMap((each) => each.rooms).length <= FEW_ROOMS;
const keyOf = ({ building, floor }) => JSON.stringify([building, floor]);

function nameOf({ building, floor }) {
  const isCampus = building !== null && site.storeys[0]?.building !== site.storeys.at(-1)?.building;
  return [isCampus && `building ${building}`, floor !== null && `floor ${floor}`].filter(Boolean).join(", ");
}

async function loadSite(signal) {
  const loaded = await (await get("v1/site", signal)).json();
  loaded.storeys.forEach((each) => (each.key = keyOf(each)));
  if (JSON.stringify(loaded) === JSON.stringify(site)) return; // the view stays as it was left
  site = loaded;
  plans.clear(); // after a restart, a number may stand for another image
  $("floor").replaceChildren(...site.storeys.map((each) => new Option(nameOf(each), each.key)));
  $("view").hidden = !site.coordinates || !site.storeys.some((each) => each.rooms.length);
  showsRooms = !site.coordinates || (showsRooms && !$("view").hidden);
  showStorey(storey?.key);
}

function planUrl(number) {
  if (!plans.has(number)) {
    const image = get(`v1/plans/${number}`).then((response) => response.blob());
    plans.set(number, image.then(URL.createObjectURL, () => void plans.delete(number)));
  }
  return plans.get(number);
}

function showStorey(key) {
  storey = site.storeys.find((each) => each.key === key) ?? site.storeys[0] ?? null;
  $("floor").value = storey?.key;
  $("floor").hidden = site.storeys.length < 2 || (showsRooms && isSmall());
  $("map").hidden = showsRooms;
  $("rooms").hidden = !showsRooms;
  $("view").textContent = showsRooms ? "Map" : "Rooms";
  if (!showsRooms) {
    floorMap.show(storey, site.coordinates === "lonlat", storey.plan && planUrl(storey.plan.number));
  }
  isChanged = true;
}

function choose(name) {
  chosen = name;
  render();
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function ageOf(device) {
  const seconds = Math.max(0, Math.floor((Date.now() - device.seen) / 1000));
  if (seconds < 60) return `${seconds} s ago`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min ago` : `${Math.floor(seconds / 3600)} h ago`;
}

function whereIs(device) {
  if (!device.storey) return "hears no known access point";
  const digits = site.coordinates === "lonlat" ? 6 : 1;
  const point = device.x !== null && `(${device.x.toFixed(digits)}, ${device.y.toFixed(digits)})`;
  const unit = site.coordinates === "lonlat" ? " m" : "";
  return [
    device.label === null ? point : String(device.label),
    nameOf(device),
    device.radius !== null && `±${Number(device.radius.toPrecision(2))}${unit}`,
    device.status === "poor_match" && "poor match",
  ].filter(Boolean).join(" · ");
}

// Rows stay, and only their text changes, so a click or the focus is never lost.
function renderList(found) {
  const list = $("devices");
  const listed = found.slice(0, MOST_LISTED);
  const own = devices.get(chosen);
  if (own && !listed.includes(own)) listed.unshift(own);
  while (list.children.length > listed.length) list.lastChild.remove();
  listed.forEach((device, at) => {
    if (!list.children[at]) {
      const row = list.appendChild(element("li")).appendChild(element("button"));
      row.append(element("b", "", "dot"), element("span"), element("small"));
    }
    const row = list.children[at].firstChild;
    [device.device, ageOf(device), whereIs(device)].forEach((text, part) => {
      if (row.children[part].textContent !== text) row.children[part].textContent = text;
    });
    row.value = device.device;
    row.className = device.isStale ? "stale" : "";
    row.setAttribute("aria-pressed", device === own);
    row.style.setProperty("--own", device.colour);
  });
  const all = `${devices.size.toLocaleString()} device${devices.size === 1 ? "" : "s"}`;
  const some = found.length < devices.size ? `${found.length.toLocaleString()} of ` : "";
  const cut = found.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "";
  const hint = "No device yet. Add --scan-here to vtrs live, or use vtrs collect --send or a FIND3 app.";
  $("count").textContent = devices.size ? some + all + cut : $("state").className === "live" ? hint : "";
}

function renderRooms(found) {
  if (!storey) return $("rooms").replaceChildren(element("p", "There is no model yet."));
  const shown = isSmall() ? site.storeys : [storey];
  const parts = shown.flatMap((each) => [
    ...(shown.length > 1 ? [element("h2", nameOf(each))] : []),
    ...roomCards(each, found.filter((device) => device.storey === each.key)),
  ]);
  $("rooms").replaceChildren(...parts);
}

function roomCards({ rooms: surveyed }, here) {
  const rooms = new Map([...surveyed, ...here].map(({ label }) => [label, []]));
  for (const device of here) rooms.get(device.label).push(device);
  return [...rooms].map(([label, people]) => {
    const card = element("section", "", people.length ? "taken" : "");
    card.append(element("h3", label));
    for (const device of people.slice(0, MOST_IN_A_ROOM)) {
      const name = device.device + (device.status === "ok" ? "" : " (poor match)");
      const line = card.appendChild(element("p", name, device.isStale ? "dot stale" : "dot"));
      line.style.setProperty("--own", device.colour);
    }
    if (people.length > MOST_IN_A_ROOM) card.append(element("p", `and ${people.length - MOST_IN_A_ROOM} more`));
    return card;
  });
}

function render() {
  sorted ??= [...devices.values()].sort((a, b) => byName(a.device, b.device));
  const words = $("search").value.trim().toLowerCase();
  const matches = (device) => `${device.device}\n${device.label ?? ""}\n${nameOf(device)}`.toLowerCase().includes(words);
  const found = words ? sorted.filter(matches) : sorted;
  const counts = new Map();
  for (const device of sorted) device.isStale = Date.now() - device.seen > 1000 * STALE_SECONDS;
  for (const device of found) counts.set(device.storey, (counts.get(device.storey) ?? 0) + 1);

  const own = devices.get(chosen);
  const occupied = site.storeys.find(({ key }) => counts.has(key));
  if (own?.storey && own.storey !== storey?.key && site.storeys.some(({ key }) => key === own.storey)) {
    showStorey(own.storey);
  } else if (isWaitingForSomeone && occupied && !counts.has(storey.key)) {
    showStorey(occupied.key);
  }
  isWaitingForSomeone &&= !occupied;
  if (!isChoosingFloor) {
    site.storeys.forEach((each, at) => {
      const text = `${nameOf(each)} (${(counts.get(each.key) ?? 0).toLocaleString()})`;
      if ($("floor").options[at].text !== text) $("floor").options[at].text = text;
    });
  }
  const here = (own && !found.includes(own) ? [own, ...found] : found).filter((each) => each.storey === storey?.key);
  renderList(found);
  if (showsRooms) {
    renderRooms(found);
  } else {
    floorMap.update(here.filter(({ x }) => x !== null), own);
    if (here.includes(own) && own.x !== null && own.followed !== own.time) {
      own.followed = own.time;
      floorMap.keepInSight(own);
    }
  }
  isChanged = false;
}

$("floor").addEventListener("pointerdown", () => (isChoosingFloor = true));
$("floor").addEventListener("blur", () => (isChoosingFloor = false));
$("floor").addEventListener("change", () => {
  isWaitingForSomeone = isChoosingFloor = false;
  showStorey($("floor").value);
  choose(null);
});
$("view").addEventListener("click", () => {
  showsRooms = !showsRooms;
  showStorey(storey.key);
  render();
});
$("search").addEventListener("input", () => {
  isWaitingForSomeone = true;
  choose(null);
});
$("devices").addEventListener("click", ({ target }) => {
  const name = target.closest("button")?.value;
  if (devices.has(name)) devices.get(name).followed = null;
  choose(name === chosen ? null : name);
});
$("login").addEventListener("cancel", (event) => event.preventDefault());
$("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  connect();
});
addEventListener("hashchange", () => takeToken() && connect());
setInterval(() => isChanged && !document.hidden && render(), 250);
setInterval(() => (isChanged = true), 1000); // the ages
takeToken();
connect();

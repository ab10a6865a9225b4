// The list of devices and the cards of the rooms.
// Names come from clients, so they must enter the page only as text, and never as HTML.
"use strict";

const MAX_LISTED_DEVICES = 200;
const MAX_DEVICES_PER_CARD = 12;

function createElement(tag, text = "", className = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  element.className = className;
  return element;
}

// Writing the same text again would clear a selection, or close an open menu.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// The name of a floor, or of the floor that a device is on. It includes the building only if the
// site has several.
function floorName({ building, floor }, site) {
  const hasSeveralBuildings = site.floors[0]?.building !== site.floors.at(-1)?.building;
  const parts = [];
  if (building !== null && hasSeveralBuildings) parts.push(`building ${building}`);
  if (floor !== null) parts.push(`floor ${floor}`);
  return parts.join(", ");
}

function ageText(device) {
  const seconds = Math.max(0, Math.floor((Date.now() - device.lastSeen) / 1000));
  if (seconds < 60) return `${seconds} s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return `${Math.floor(seconds / 3600)} h ago`;
}

function locationText(device, site) {
  if (device.floorKey === null) return "hears no known access point";
  const inDegrees = site.coordinates === "lonlat";
  const parts = [];
  if (device.label !== null) {
    parts.push(String(device.label));
  } else if (device.x !== null) {
    const digits = inDegrees ? 6 : 1;
    parts.push(`(${device.x.toFixed(digits)}, ${device.y.toFixed(digits)})`);
  }
  parts.push(floorName(device, site));
  if (device.radius !== null) {
    const unit = inDegrees ? " m" : ""; // The unit of planar coordinates is not known.
    parts.push(`±${Number(device.radius.toPrecision(2))}${unit}`);
  }
  if (device.status === "poor_match") parts.push("poor match");
  return parts.filter((part) => part !== "").join(" · ");
}

// The line above the list, such as "3 of 250 devices".
function countText(matchCount, deviceCount) {
  let text = `${deviceCount.toLocaleString()} ${deviceCount === 1 ? "device" : "devices"}`;
  if (matchCount < deviceCount) text = `${matchCount.toLocaleString()} of ${text}`;
  if (matchCount > MAX_LISTED_DEVICES) text += `; the first ${MAX_LISTED_DEVICES} are listed`;
  return text;
}

// Show the devices that match the search, and always the selected one.
// The rows are reused, and only their text changes, so that a click or the focus is never lost.
function renderDeviceList(list, matches, selected, site) {
  const listed = matches.slice(0, MAX_LISTED_DEVICES);
  if (selected && !listed.includes(selected)) listed.unshift(selected);
  while (list.children.length > listed.length) list.lastChild.remove();
  while (list.children.length < listed.length) list.append(createDeviceRow());
  listed.forEach((device, index) => {
    const button = list.children[index].firstChild;
    const [name, age, location] = button.children;
    setText(name, device.name);
    setText(age, ageText(device));
    setText(location, locationText(device, site));
    button.value = device.name;
    button.className = device.isStale ? "stale" : "";
    button.setAttribute("aria-pressed", device === selected);
    button.style.setProperty("--device-colour", device.colour);
  });
}

function createDeviceRow() {
  const button = createElement("button");
  button.append(createElement("b", "", "dot"), createElement("span"), createElement("small"));
  const row = createElement("li");
  row.append(button);
  return row;
}

// Show a card for each room of these floors, with the devices that are in it.
function renderRooms(container, floors, devices, site) {
  if (floors.length === 0) {
    container.replaceChildren(createElement("p", "There is no model yet."));
    return;
  }
  const elements = [];
  for (const floor of floors) {
    if (floors.length > 1) elements.push(createElement("h2", floorName(floor, site)));
    for (const [label, occupants] of devicesByRoom(floor, devices)) {
      elements.push(createRoomCard(label, occupants));
    }
  }
  container.replaceChildren(...elements);
}

function devicesByRoom(floor, devices) {
  const rooms = new Map(floor.rooms.map((room) => [room.label, []]));
  for (const device of devices) {
    if (device.floorKey !== floor.key) continue;
    // The floor may not list this room: the list has a limit, and the model may be a new one.
    if (!rooms.has(device.label)) rooms.set(device.label, []);
    rooms.get(device.label).push(device);
  }
  return rooms;
}

function createRoomCard(label, occupants) {
  const card = createElement("section", "", occupants.length > 0 ? "occupied" : "");
  card.append(createElement("h3", label));
  for (const device of occupants.slice(0, MAX_DEVICES_PER_CARD)) {
    const text = device.status === "ok" ? device.name : `${device.name} (poor match)`;
    const line = createElement("p", text, device.isStale ? "dot stale" : "dot");
    line.style.setProperty("--device-colour", device.colour);
    card.append(line);
  }
  if (occupants.length > MAX_DEVICES_PER_CARD) {
    card.append(createElement("p", `and ${occupants.length - MAX_DEVICES_PER_CARD} more`));
  }
  return card;
}

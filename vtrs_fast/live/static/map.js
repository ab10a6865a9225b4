// One storey. Leaflet pans, zooms and holds the plan; one canvas draws thousands of devices.
"use strict";

// Square pixels. With less for each, only the chosen device has a radius, a trail and a name.
const ROOM_A_DEVICE = 12000;
const ROOM_A_LABEL = 4000;

// Serial numbers and MACs differ at their ends.
const short = (name) => name.replace(/^(.{10}).{2,}(.{7})$/u, "$1…$2");

class FloorMap {
  constructor(element, onPick) {
    this.map = L.map(element, {
      crs: L.CRS.Simple, minZoom: -40, maxZoom: 40, zoomSnap: 0, zoomDelta: 0.75,
      zoomAnimation: false, attributionControl: false,
    }).setView([0, 0], 0);
    this.ruler = L.control.scale({ imperial: false }); // only degrees tell how long a unit is
    this.canvas = element.appendChild(document.createElement("canvas"));
    this.storey = this.plan = this.chosen = null;
    this.devices = this.inSight = [];
    this.map.on("move zoom resize", () => this.redraw());
    this.map.on("click", ({ containerPoint }) => onPick(this.nearest(containerPoint)));
    element.addEventListener("pointerdown", () => (this.isMoved = true));
    element.addEventListener("wheel", () => (this.isMoved = true), { passive: true });
    new ResizeObserver(() => {
      this.map.invalidateSize();
      if (!this.isMoved) this.fit();
    }).observe(element);
  }

  // The survey's coordinates as Leaflet's: lengths are true, and the plan is the right way up.
  project([x, y]) {
    const east = x - this.storey.origin[0];
    const near = this.inDegrees ? east - 360 * Math.round(east / 360) : east;
    return [(y - this.storey.origin[1]) * this.scale[1], near * this.scale[0]];
  }

  show(storey, inDegrees, planUrl) {
    const [left, right, bottom, top] = storey.plan?.extent ?? [0, 1, 0, 1];
    Object.assign(this, { storey, inDegrees, isMoved: false });
    this.scale = [storey.scale[0] * Math.sign(right - left), storey.scale[1] * Math.sign(top - bottom)];
    inDegrees ? this.ruler.addTo(this.map) : this.ruler.remove();
    this.plan?.remove();
    this.plan = null;
    const corners = [[left, bottom], [right, top]].map((point) => this.project(point));
    this.bounds = L.latLngBounds(storey.places.map((point) => this.project(point)));
    if (storey.plan) this.bounds.extend(corners);
    if (this.bounds.getNorthEast().equals(this.bounds.getSouthWest())) {
      this.bounds.extend([[-5, -5], [5, 5]]);
    }
    this.fit();
    planUrl?.then((url) => {
      if (url && this.storey === storey && !this.plan) {
        this.plan = L.imageOverlay(url, corners, { alt: "Floor plan" }).addTo(this.map);
        this.redraw();
      }
    });
  }

  fit() {
    if (!this.storey || this.map.getSize().x < 100) return;
    Object.assign(this.map.options, { minZoom: -40, maxZoom: 40 });
    this.map.fitBounds(this.bounds, { padding: [28, 28], animate: false });
    this.map.setMinZoom(this.map.getZoom() - 2).setMaxZoom(this.map.getZoom() + 7);
  }

  keepInSight(device) {
    this.map.panInside(this.project([device.x, device.y]), { padding: [24, 24] });
  }

  nearest(point) {
    let [best, least] = [null, 24];
    for (const { device, x, y } of this.inSight) {
      const distance = Math.hypot(x - point.x, y - point.y);
      if (distance < least) [best, least] = [device, distance];
    }
    return best;
  }

  update(devices, chosen) {
    Object.assign(this, { devices, chosen });
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.storey) this.draw();
    });
  }

  draw() {
    const size = this.map.getSize();
    const pen = this.canvas.getContext("2d");
    this.canvas.width = size.x * devicePixelRatio;
    this.canvas.height = size.y * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = pen.lineCap = "round";
    const theme = getComputedStyle(this.canvas);
    const colour = (name) => theme.getPropertyValue(name);
    const zero = this.map.latLngToContainerPoint([0, 0]);
    const pixels = 2 ** this.map.getZoom(); // to a unit of length
    const at = (point) => {
      const [north, east] = this.project(point);
      return { x: zero.x + east * pixels, y: zero.y - north * pixels };
    };
    const isInSight = ({ x, y }) => x > -20 && y > -20 && x < size.x + 20 && y < size.y + 20;
    const circle = (x, y, radius) => {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
    };

    if (!this.plan) {
      pen.fillStyle = colour("--place");
      for (const { x, y } of this.storey.places.map(at)) pen.fillRect(x - 1, y - 1, 2.5, 2.5);
    }
    this.inSight = this.devices
      .map((device) => ({ device, ...at([device.x, device.y]) }))
      .filter((each) => isInSight(each) || each.device === this.chosen);
    const chosen = this.inSight.filter(({ device }) => device === this.chosen);
    const others = this.inSight.filter(({ device }) => device !== this.chosen);
    const isCrowd = this.inSight.length * ROOM_A_DEVICE > size.x * size.y;

    for (const { device, x, y } of isCrowd ? chosen : this.inSight) {
      const strength = device.isStale ? 0.4 : 1;
      pen.fillStyle = pen.strokeStyle = device.colour;
      circle(x, y, device.radius * pixels);
      pen.globalAlpha = (device === this.chosen ? 0.22 : 0.09) * strength;
      pen.fill();
      pen.globalAlpha = 0.45 * strength;
      pen.lineWidth = 1;
      pen.stroke();
      pen.lineWidth = 2.5;
      const trail = device.trail.map(at);
      for (let step = 1; step < trail.length; step++) {
        pen.globalAlpha = 0.8 * strength * (step / trail.length) ** 1.5;
        pen.beginPath();
        pen.moveTo(trail[step - 1].x, trail[step - 1].y);
        pen.lineTo(trail[step].x, trail[step].y);
        pen.stroke();
      }
    }
    const paper = colour("--paper");
    for (const { device, x, y } of [...others, ...chosen]) {
      const isSure = device.status === "ok";
      const isSmall = isCrowd && device !== this.chosen;
      pen.globalAlpha = device.isStale ? 0.45 : 1;
      pen.fillStyle = isSure ? device.colour : paper;
      pen.strokeStyle = isSure ? paper : device.colour;
      pen.lineWidth = 2;
      circle(x, y, isSmall ? 3.5 : 7);
      pen.fill();
      if (!isSmall || !isSure) pen.stroke();
    }

    // A name is left out where it would cover an earlier one.
    const boxes = [];
    const write = (text, x, y) => {
      const half = pen.measureText(text).width / 2 + 3;
      if (boxes.some((box) => Math.abs(box.x - x) < box.half + half && Math.abs(box.y - y) < 16)) return;
      boxes.push({ x, y, half });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    };
    Object.assign(pen, { globalAlpha: 1, lineWidth: 3, strokeStyle: paper, textAlign: "center" });
    Object.assign(pen, { font: "bold 13px system-ui, sans-serif", fillStyle: colour("--ink") });
    for (const { device, x, y } of isCrowd ? chosen : [...chosen, ...others]) {
      write(short(device.device), x, y - 12);
    }
    Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: colour("--faint") });
    const rooms = this.storey.rooms.map(({ label, at: point }) => ({ label, ...at(point) })).filter(isInSight);
    if (rooms.length * ROOM_A_LABEL < size.x * size.y) {
      if (!isCrowd) boxes.push(...this.inSight.map(({ x, y }) => ({ x, y: y + 4, half: 8 })));
      for (const { label, x, y } of rooms) write(short(String(label)), x, y + 4);
    }
  }
}

// The map of one floor. Leaflet pans, zooms and shows the floor plan. The devices are drawn on one
// canvas above it, which stays fast with thousands of them.
"use strict";

// With less screen area than this for each device, only the selected one gets a radius, a trail
// and a name. The rooms' labels have a limit of their own. Both are in square pixels.
const MIN_AREA_PER_DEVICE = 12000;
const MIN_AREA_PER_LABEL = 4000;

const CLICK_RADIUS_PX = 24;
const FIT_PADDING_PX = 28;
const PAN_PADDING_PX = 24;
const OFF_SCREEN_MARGIN_PX = 20; // A point this far outside the map is still drawn.
const MIN_FIT_WIDTH_PX = 100; // A narrower map is hidden, or has not been laid out yet.
const DOT_RADIUS_PX = 7;
const SMALL_DOT_RADIUS_PX = 3.5;
const LINE_HEIGHT_PX = 16;

// The coordinates may be in any unit, so the zoom has no real limits until a floor is fitted.
const ANY_ZOOM = { minZoom: -40, maxZoom: 40 };
const ZOOM_OUT_LEVELS = 2;
const ZOOM_IN_LEVELS = 7;

// Cut the middle out of a long name. Serial numbers and MAC addresses differ at their ends.
function shortName(name) {
  return name.replace(/^(.{10}).{2,}(.{7})$/u, "$1…$2");
}

class FloorMap {
  // `onClick` gets the device that was clicked, or null.
  constructor(element, onClick) {
    this.map = L.map(element, {
      ...ANY_ZOOM,
      crs: L.CRS.Simple,
      zoomSnap: 0,
      zoomDelta: 0.75,
      zoomAnimation: false,
      attributionControl: false,
    });
    this.map.setView([0, 0], 0);
    this.scaleBar = L.control.scale({ imperial: false });
    this.canvas = element.appendChild(document.createElement("canvas"));
    this.floor = null;
    this.planOverlay = null;
    this.devices = [];
    this.selected = null;
    this.markers = []; // each device that was last drawn, with its x and y on the screen
    this.wasMovedByUser = false;
    this.pendingFrame = null;

    this.map.on("move zoom resize", () => this.requestDraw());
    this.map.on("click", (event) => onClick(this.deviceNear(event.containerPoint)));
    const noteMove = () => {
      this.wasMovedByUser = true;
    };
    element.addEventListener("pointerdown", noteMove);
    element.addEventListener("wheel", noteMove, { passive: true });
    const observer = new ResizeObserver(() => {
      this.map.invalidateSize();
      if (!this.wasMovedByUser) this.fit();
    });
    observer.observe(element);
  }

  // Turn a position of the survey into Leaflet's [north, east], in which lengths are true.
  project([x, y]) {
    let dx = x - this.floor.origin[0];
    const dy = y - this.floor.origin[1];
    if (this.inDegrees) dx -= 360 * Math.round(dx / 360); // A site may cross longitude 180.
    return [dy * this.scaleY, dx * this.scaleX];
  }

  // Show a floor of /v1/site. `planUrl` is a promise of its plan's image, or null.
  show(floor, inDegrees, planUrl) {
    this.floor = floor;
    this.inDegrees = inDegrees;
    this.wasMovedByUser = false;
    // An axis is flipped if the plan has it the other way round, so the image stays upright.
    const [left, right, bottom, top] = floor.plan?.extent ?? [0, 1, 0, 1];
    this.scaleX = floor.scale[0] * Math.sign(right - left);
    this.scaleY = floor.scale[1] * Math.sign(top - bottom);
    if (inDegrees) {
      this.scaleBar.addTo(this.map);
    } else {
      this.scaleBar.remove(); // The unit of planar coordinates is not known.
    }

    const corners = [this.project([left, bottom]), this.project([right, top])];
    this.bounds = L.latLngBounds(floor.places.map((place) => this.project(place)));
    if (floor.plan) this.bounds.extend(corners);
    const isOnePoint = this.bounds.getNorthEast().equals(this.bounds.getSouthWest());
    if (isOnePoint) this.bounds.extend([[-5, -5], [5, 5]]);

    this.planOverlay?.remove();
    this.planOverlay = null;
    this.fit();
    planUrl?.then((url) => {
      // The user may have changed floors while the image was loading.
      if (!url || this.floor !== floor || this.planOverlay) return;
      this.planOverlay = L.imageOverlay(url, corners, { alt: "Floor plan" }).addTo(this.map);
      this.requestDraw();
    });
  }

  // Zoom so that the whole floor is in view.
  fit() {
    if (!this.floor || this.map.getSize().x < MIN_FIT_WIDTH_PX) return;
    Object.assign(this.map.options, ANY_ZOOM);
    this.map.fitBounds(this.bounds, { padding: [FIT_PADDING_PX, FIT_PADDING_PX], animate: false });
    const zoom = this.map.getZoom();
    this.map.setMinZoom(zoom - ZOOM_OUT_LEVELS);
    this.map.setMaxZoom(zoom + ZOOM_IN_LEVELS);
  }

  // Pan as little as is needed to bring a device into view.
  panTo(device) {
    const padding = [PAN_PADDING_PX, PAN_PADDING_PX];
    this.map.panInside(this.project([device.x, device.y]), { padding });
  }

  deviceNear(point) {
    let nearest = null;
    let nearestDistance = CLICK_RADIUS_PX;
    for (const marker of this.markers) {
      const distance = Math.hypot(marker.x - point.x, marker.y - point.y);
      if (distance < nearestDistance) {
        nearest = marker.device;
        nearestDistance = distance;
      }
    }
    return nearest;
  }

  update(devices, selected) {
    this.devices = devices;
    this.selected = selected;
    this.requestDraw();
  }

  // Draw in the next animation frame, once, however often this is called before then.
  requestDraw() {
    if (this.pendingFrame !== null) return;
    this.pendingFrame = requestAnimationFrame(() => {
      this.pendingFrame = null;
      if (this.floor) this.draw();
    });
  }

  draw() {
    const painter = new Painter(this.canvas, this.map, (position) => this.project(position));
    if (!this.planOverlay) painter.drawPlaces(this.floor.places);

    const isSelected = (marker) => marker.device === this.selected;
    this.markers = this.devices
      .map((device) => ({ device, ...painter.toScreen([device.x, device.y]) }))
      .filter((marker) => painter.isVisible(marker) || isSelected(marker));
    const selected = this.markers.filter(isSelected);
    const others = this.markers.filter((marker) => !isSelected(marker));
    const isCrowded = this.markers.length * MIN_AREA_PER_DEVICE > painter.area;

    for (const marker of isCrowded ? selected : this.markers) {
      painter.drawRadius(marker, isSelected(marker));
      painter.drawTrail(marker.device);
    }
    // The selected device's dot is drawn last, to be on top. Its name is first, to be never hidden.
    for (const marker of others) painter.drawDot(marker, isCrowded);
    for (const marker of selected) painter.drawDot(marker, false);
    painter.drawNames(isCrowded ? selected : [...selected, ...others]);
    painter.drawRoomLabels(this.floor.rooms, isCrowded ? [] : this.markers);
  }
}

// Draws one frame on the canvas.
class Painter {
  constructor(canvas, map, project) {
    this.project = project;
    this.size = map.getSize();
    this.area = this.size.x * this.size.y;
    this.origin = map.latLngToContainerPoint([0, 0]);
    this.pixelsPerUnit = 2 ** map.getZoom();
    this.usedBoxes = []; // where text may no longer be written

    // Setting the size also clears the canvas.
    canvas.width = this.size.x * devicePixelRatio;
    canvas.height = this.size.y * devicePixelRatio;
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineJoin = "round";
    this.context.lineCap = "round";
    this.context.textAlign = "center";

    const style = getComputedStyle(canvas);
    this.colours = {
      place: style.getPropertyValue("--place"),
      surface: style.getPropertyValue("--surface"),
      text: style.getPropertyValue("--text"),
      mutedText: style.getPropertyValue("--muted-text"),
    };
  }

  toScreen(position) {
    const [north, east] = this.project(position);
    return {
      x: this.origin.x + east * this.pixelsPerUnit,
      y: this.origin.y - north * this.pixelsPerUnit,
    };
  }

  isVisible({ x, y }) {
    const margin = OFF_SCREEN_MARGIN_PX;
    return x > -margin && y > -margin && x < this.size.x + margin && y < this.size.y + margin;
  }

  drawPlaces(places) {
    this.context.fillStyle = this.colours.place;
    for (const place of places) {
      const { x, y } = this.toScreen(place);
      this.context.fillRect(x - 1, y - 1, 2.5, 2.5);
    }
  }

  drawRadius({ device, x, y }, isSelected) {
    const context = this.context;
    context.fillStyle = device.colour;
    context.strokeStyle = device.colour;
    context.lineWidth = 1;
    this.traceCircle(x, y, device.radius * this.pixelsPerUnit);
    this.setOpacity(isSelected ? 0.22 : 0.09, device);
    context.fill();
    this.setOpacity(0.45, device);
    context.stroke();
  }

  // The older a part of the trail is, the fainter it is drawn.
  drawTrail(device) {
    const context = this.context;
    const points = device.trail.map((position) => this.toScreen(position));
    context.strokeStyle = device.colour;
    context.lineWidth = 2.5;
    for (let index = 1; index < points.length; index++) {
      this.setOpacity(0.8 * (index / points.length) ** 1.5, device);
      context.beginPath();
      context.moveTo(points[index - 1].x, points[index - 1].y);
      context.lineTo(points[index].x, points[index].y);
      context.stroke();
    }
  }

  // A good fix is a filled dot, and a poor match is a ring.
  drawDot({ device, x, y }, isSmall) {
    const context = this.context;
    const isGoodFix = device.status === "ok";
    context.globalAlpha = device.isStale ? 0.45 : 1;
    context.fillStyle = isGoodFix ? device.colour : this.colours.surface;
    context.strokeStyle = isGoodFix ? this.colours.surface : device.colour;
    context.lineWidth = 2;
    this.traceCircle(x, y, isSmall ? SMALL_DOT_RADIUS_PX : DOT_RADIUS_PX);
    context.fill();
    if (!isSmall || !isGoodFix) context.stroke();
  }

  drawNames(markers) {
    this.setTextStyle("bold 13px", this.colours.text);
    for (const { device, x, y } of markers) this.drawText(device.name, x, y - 12);
  }

  // Label the visible rooms if there is space for them, without covering these markers.
  drawRoomLabels(rooms, markers) {
    const visible = rooms
      .map((room) => ({ label: room.label, ...this.toScreen(room.at) }))
      .filter((room) => this.isVisible(room));
    if (visible.length * MIN_AREA_PER_LABEL >= this.area) return;
    const baselineOffset = 4; // This centres a line of text on its point.
    for (const { x, y } of markers) {
      this.usedBoxes.push({ x, y: y + baselineOffset, halfWidth: DOT_RADIUS_PX + 1 });
    }
    this.setTextStyle("12px", this.colours.mutedText);
    for (const { label, x, y } of visible) this.drawText(String(label), x, y + baselineOffset);
  }

  // Write text with an outline, unless it would cover earlier text.
  drawText(name, x, y) {
    const text = shortName(name);
    const halfWidth = this.context.measureText(text).width / 2 + 3;
    const overlaps = (box) =>
      Math.abs(box.x - x) < box.halfWidth + halfWidth && Math.abs(box.y - y) < LINE_HEIGHT_PX;
    if (this.usedBoxes.some(overlaps)) return;
    this.usedBoxes.push({ x, y, halfWidth });
    this.context.strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }

  setTextStyle(font, colour) {
    this.context.font = `${font} system-ui, sans-serif`;
    this.context.fillStyle = colour;
    this.context.strokeStyle = this.colours.surface;
    this.context.lineWidth = 3;
    this.context.globalAlpha = 1;
  }

  setOpacity(opacity, device) {
    this.context.globalAlpha = device.isStale ? 0.4 * opacity : opacity;
  }

  traceCircle(x, y, radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
  }
}

"""One process that follows every device, and shows them on a map. See docs/live.md."""

import logging

from vtrs_fast.errors import import_extra

for _module in (
    "fastapi",
    "msgspec",
    "prometheus_client",
    "uvicorn",
    "websockets",
    "xstatic.pkg.leaflet",
):
    import_extra(_module, "server", "the live map")

logging.getLogger(__name__).addHandler(logging.NullHandler())

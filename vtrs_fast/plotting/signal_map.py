"""The map of one AP's signal."""

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.plotting.figures import shorten
from vtrs_fast.plotting.floor_grid import FloorGrid, MapOptions
from vtrs_fast.survey.places import Locations


def draw_signal_maps(
    ap: str, places: Locations, coordinates: str, mean_dbm: Floats, options: MapOptions
) -> FloorGrid:
    """Colour each place by the AP's mean reading there, which is NaN if it is never heard."""
    assert places.xy is not None
    heard = ~np.isnan(mean_dbm)
    grid = FloorGrid(places, coordinates, f"Signal of {shorten(ap)}", options, of_interest=heard)
    for panel in grid.panels:
        unheard_rows = panel.rows[~heard[panel.rows]]
        if len(unheard_rows):
            panel.map.draw_markers(
                places.xy[unheard_rows], "not heard", color="0.55", s=grid.marker_area / 5
            )
        heard_rows = panel.rows[heard[panel.rows]]
        dots = panel.map.draw_markers(
            places.xy[heard_rows],
            c=mean_dbm[heard_rows],
            s=grid.marker_area,
            cmap="plasma",
            vmin=np.nanmin(mean_dbm),
            vmax=np.nanmax(mean_dbm),
        )
    grid.add_colour_bar(dots, "mean reading (dBm)")
    return grid

"""Indoor positions from Wi-Fi scans.

`read_survey` reads scans that were taken at known places, `fit` learns a `Locator` from them, and
`Locator.locate` gives the position of a new scan.

Examples
--------
>>> import vtrs_fast as vf
>>> survey = vf.simulate()
>>> vf.fit(survey).locate(survey.scan(0)).status
'ok'
"""

import time
from importlib import import_module

__version__ = "0.3.0"
# Numba's cache is not written if a source file has changed since, as during an upgrade.
_IMPORTED_AT = time.time()

try:
    # Loaded now, or a threadpoolctl limit set before its first use would miss its OpenMP runtime.
    import_module(f"{__name__}._core")
    import lazy_loader
except ModuleNotFoundError as error:
    raise ImportError(
        "the compiled parts of vtrs_fast are not built for this Python. In its source folder, "
        'run "pip install -e ." to build them there, or run "pip install ." and leave the folder'
    ) from error

# Each name in __init__.pyi imports its module on first use, which keeps this import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

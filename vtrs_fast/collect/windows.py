"""Making Windows scan, which netsh cannot do."""

import ctypes
from typing import Any

# Bytes in WLAN_INTERFACE_INFO_LIST. An entry starts with its GUID.
_LIST_HEADER, _INTERFACE = 8, 532


def start_scan(wlan: Any = None) -> None:
    """Ask each radio for a scan. A refusal shows later, as a list that does not change."""
    wlan = wlan or vars(ctypes)["WinDLL"]("wlanapi")
    version, handle, radios = ctypes.c_uint32(), ctypes.c_void_p(), ctypes.c_void_p()
    if wlan.WlanOpenHandle(2, None, ctypes.pointer(version), ctypes.pointer(handle)):
        return
    if not wlan.WlanEnumInterfaces(handle, None, ctypes.pointer(radios)) and radios.value:
        for number in range(ctypes.c_uint32.from_address(radios.value).value):
            guid = ctypes.c_void_p(radios.value + _LIST_HEADER + number * _INTERFACE)
            wlan.WlanScan(handle, guid, None, None, None)
        wlan.WlanFreeMemory(radios)
    wlan.WlanCloseHandle(handle, None)

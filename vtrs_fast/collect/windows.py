"""Asking Windows to start a scan. Its `netsh` tool only lists the results of earlier ones."""

import ctypes
from typing import Any

_CLIENT_VERSION = 2  # of the WLAN API, for Windows Vista and later
_SUCCESS = 0
# A WLAN_INTERFACE_INFO_LIST has a header, which starts with the number of entries. Each entry
# starts with the GUID of its interface.
_HEADER_BYTES = 8
_ENTRY_BYTES = 532


def start_scan(wlan: Any = None) -> None:
    """Start a scan on each Wi-Fi interface. `wlan` replaces wlanapi.dll in tests.

    Failures are ignored here. The caller notices them later, as a list that does not change.
    """
    if wlan is None:
        wlan = ctypes.WinDLL("wlanapi")  # type: ignore[attr-defined, unused-ignore]
    version = ctypes.c_uint32()
    handle = ctypes.c_void_p()
    code = wlan.WlanOpenHandle(
        _CLIENT_VERSION, None, ctypes.pointer(version), ctypes.pointer(handle)
    )
    if code != _SUCCESS:
        return
    interfaces = ctypes.c_void_p()
    code = wlan.WlanEnumInterfaces(handle, None, ctypes.pointer(interfaces))
    if code == _SUCCESS and interfaces.value:
        count = ctypes.c_uint32.from_address(interfaces.value).value
        for index in range(count):
            guid = ctypes.c_void_p(interfaces.value + _HEADER_BYTES + index * _ENTRY_BYTES)
            wlan.WlanScan(handle, guid, None, None, None)
        wlan.WlanFreeMemory(interfaces)
    wlan.WlanCloseHandle(handle, None)

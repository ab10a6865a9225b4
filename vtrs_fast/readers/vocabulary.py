"""What a column's name says about it."""
# ruff: noqa: SIM905

import re
import unicodedata
from functools import lru_cache

from vtrs_fast.survey.names import find_mac

NAMING_ROLES = ("floor", "level", "building", "label", "device", "owner")
GUESS = 100  # from this rank on, a name only suggests its role
TICKS_A_SECOND = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e3, "millis": 1e3, "us": 1e6, "ns": 1e9}

_ID = "(id|name|no|nr|num|number|label|index|idx|code)?"
_OF = (
    "(pos|position|posicion|coo?rd?s?|coordinates?|coordenada|coordonnee|koordinate|loc|location"
    "|true|real|ref|gt|rp|utm|local|map|gps|current|坐标){0,2}"
)
_UNIT = "(m|cm|mm|ft|px|meters?|metres?|deg|degrees?|axis)?"
_CLOCK_UNIT = "(s|ms|us|ns|sec|seconds|millis|utc)?"
_RADIO = "(ap|wifi|wlan|ble|bt|beacon|router|network)?"

# Each role's names, as lower-case letters and digits. An earlier line wins over a later one.
_ROLE_NAMES = [
    ("x", f"x{_UNIT}"),
    ("y", f"y{_UNIT}"),
    ("x", f"{_OF}(x|east|easting){_OF}{_UNIT}|ecoord|[pc]x|横坐标"),
    ("y", f"{_OF}(y|north|northing){_OF}{_UNIT}|ncoord|[pc]y|纵坐标"),
    ("x", f"{_OF}(lon|lng|long|longitud|longitude|longitudine|经度){_UNIT}"),
    ("y", f"{_OF}(lat|latitud|latitude|latitudine|纬度){_UNIT}"),
    ("z", f"{_OF}z{_OF}{_UNIT}"),
    ("floor", f"(floor|storey|story){_ID}|floorlevel"),
    ("floor", "etage|stockwerk|geschoss|planta|piso|andar|piano|этаж|楼层|lantai"),
    ("building", f"(building|bldg){_ID}"),
    ("building", "gebaude|batiment|edificio|predio|здание|корпус|建筑|楼栋"),
    ("label", "labels?|lable"),
    ("label", f"(id)?(location|loc|place){_ID}"),
    ("label", f"(id)?room{_ID}"),
    ("label", f"(id)?(rp|(ref|reference)?point|spot){_ID}"),
    ("label", f"(zone|area|region|cell|grid|class|target|position|pos){_ID}"),
    ("label", "raum|zimmer|ort|piece|salle|lieu|sala|habitacion|ubicacion|stanza|local|lugar"),
    ("label", "комната|位置|房间|lokasi|ruangan"),
    ("device", f"(device|phone|smartphone|handset){_ID}"),
    ("device", "(device|phone)?model|did"),
    ("owner", f"(user|badge|tag|person|client|subject|surveyor|participant){_ID}|imei"),
    ("time", f"scan(timestamp|datetime|time|ts){_CLOCK_UNIT}"),  # beside each AP's own
    ("time", f"(unix)?(timestamp|datetime){_CLOCK_UNIT}"),
    ("time", f"(unix)?(time|epoch|ts|t){_CLOCK_UNIT}|millis"),
    ("time", "firstseen|zeit|uhrzeit|zeitstempel|heure|hora|tiempo|время|时间"),
    ("date", "date|datum|fecha|дата|日期"),
    ("age", f"(reading)?age{_CLOCK_UNIT}"),
    ("seen", f"lastseen(time|timestamp|ts)?{_CLOCK_UNIT}"),
    ("scan", f"(id)?(scan|fingerprint)({_ID}|count|counter)"),
    ("scan", f"(sample|measurement|observation|iteration|round|messung|muestra|amostra){_ID}"),
    ("bssid", f"{_RADIO}bssid|macbssid"),
    ("bssid", f"{_RADIO}mac(id|addr|address|adresse|адрес|地址)?|(adresse|direccion)mac"),
    ("bssid", f"(w?ap|accesspoint|beacon|transmitter|reader){_ID}"),
    ("bssid", "(device|bt|ble)?addr(ess)?"),
    ("rssi", f"{_RADIO}rssi?(dbm?|value|level)?|dbm"),
    ("rssi", "(signal(strength|level|quality)?|strength|quality)(dbm|percent|pct)?"),
    ("rssi", "signalstarke|senal|sinal|segnale|сигнал|信号强度"),
    ("level", f"level{_ID}"),  # Android's word for a reading, and many people's for a floor
    ("radio", "(radio|network|signal)?type|technology"),
]
_ROLE = re.compile("|".join(f"(?P<_{at}>{names})" for at, (_, names) in enumerate(_ROLE_NAMES)))
# A role that a name's last word suggests, as in `wall_time` or `ground_truth_cell`.
_LAST_WORDS = {
    **dict.fromkeys("time timestamp ts datetime stamp at millis epoch".split(), "time"),
    **dict.fromkeys(("label", "room", "cell", "location", "place", "zone", "pos"), "label"),
    "floor": "floor",
}
_AXES = {"x": "x", "y": "y", "z": "z", "lon": "x", "lng": "x", "longitude": "x"}
_AXES |= {"lat": "y", "latitude": "y", "col": "x", "column": "x", "row": "y"}
_PLAIN_AP = re.compile(r"(w?ap|mac|rssi?|signal|dbm)[ _-]?\d+", re.IGNORECASE)
_NUMBERED_AP = re.compile(r"(w?ap|mac|bssid|beacon|router|wifi|access ?point)[ _#-]?\d+(?![^\W_])")
_BRACKETED = re.compile(r"[(\[][^()\[\]]*[)\]]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\dA-Za-z_]+|\d+")

# Other measurements can look like readings or positions.
_SENSORS = frozenset(
    """mag magnetic magnetometer magx magy magz acc accel acceleration accelerometer gyro gyroscope
    gravity orientation rotation quaternion velocity speed rtt ftm tof toa aoa distance dist
    range freq frequency channel chan noise snr tx txpower threshold offset altitude alt height
    elevation heading azimuth bearing direction angle yaw pitch roll accuracy temp temperature
    pressure humidity battery error rsrp rsrq sinr lte gsm std stdev sd var variance count outliers
    min max filtered smoothed kalman""".split()
)
_MEASURES = _SENSORS | {*"xyz"}  # of an AP
_AVERAGES = frozenset("mean avg average median".split())
_NOT_PLACES = frozenset("est estimate estimated pred predicted ap beacon anchor a g m v".split())
_BOOKKEEPING = frozenset(
    """id uid index idx unnamed level no number row user userid username operator surveyor subject
    session run space spaceid scene relative position relativeposition sample times time date ssid
    note notes comment comments description remark remarks total sum best strongest rss rssi signal
    dbm db connected other power gps floor raw x y z""".split()
)
_READING_WORDS = frozenset("rss rssi signal dbm db".split())
_LONGEST_NAME = 200


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:_LONGEST_NAME])]


@lru_cache(maxsize=16_384)
def meaning(name: str) -> tuple[str, int]:
    """A name's role with its rank; or else "ap", "other" (never an AP) or "unknown".

    An AP's rank is 0 if its name says nothing else, and `GUESS` if its values must agree.
    """
    name = name[:_LONGEST_NAME]
    if _PLAIN_AP.fullmatch(name):
        return "ap", 0
    if found := find_mac(name):
        return "ap", GUESS if found[1].strip() else 0
    folded = _BRACKETED.sub("", unicodedata.normalize("NFKD", name).casefold())  # accents come off
    if known := _ROLE.fullmatch(bare := re.sub(r"[\W_]", "", folded)):
        role = _ROLE_NAMES[rank := int(str(known.lastgroup)[1:])][0]
        is_code = role in NAMING_ROLES and bare.endswith("id")  # `zoneName` says more
        return role, 2 * rank + is_code + GUESS * (role in ("owner", "z"))
    if numbered := _NUMBERED_AP.match(name.lower()):  # "AP1", or "AP1: its network's name"
        return "ap", 0 if name[numbered.end() :].strip()[:1] in ("", ":") else GUESS
    words = words_of(_BRACKETED.sub("", name))
    measures = not _SENSORS.isdisjoint(words)
    if "." in name and not measures:  # a nested field, such as `pose.floor`
        role, rank = meaning(name.rpartition(".")[2])
        if role in ("floor", "building", "label", "device", "time"):
            return role, GUESS + rank
    if len(words) > 1 and words[-1] in _LAST_WORDS and not measures:
        return _LAST_WORDS[words[-1]], 2 * GUESS
    said = {word for word in words if not word.isdigit()}
    # "Channel 4" may be a network, and so may "RSSI Z" or "Time Capsule".
    is_free = measures and name[-1:].isdigit() and name.rstrip("0123456789").endswith(" ")
    if len(words) == 2 and words[0] in ("rss", "rssi") and len(words[1]) == 1:
        return "ap", GUESS
    if said and said <= _SENSORS | _AVERAGES | _BOOKKEEPING and not is_free:
        return "other", 0
    return ("ap", GUESS) if said & {"rss", "rssi"} else ("unknown", 0)


def axis_of(name: str) -> list[tuple[str, tuple[str, ...]]]:
    """For `true_x`, `xr` or `lat_r`: the axis, and the words that the other axis must share."""
    words = words_of(re.sub(r"(?i)(^[xy])|_m$", r"\1 ", _BRACKETED.sub("", name)))
    rest = [word for word in words if word not in _AXES]
    if len(rest) != len(words) - 1 or not (_SENSORS | _NOT_PLACES).isdisjoint(rest):
        return []
    return [(_AXES[word], (*rest, str(len(word) > 1))) for word in words if word in _AXES]


def subject_of(name: str) -> tuple[str, int]:
    """What a column is about, and how far it is from plain readings.

    `AP1`, `AP1 mean` and `AP1 RTT` have one subject, at 0, 1 and 2.
    """
    found = find_mac(name)
    words = words_of(found[1] if found else name)
    is_measure = not _MEASURES.isdisjoint(words) and meaning(name)[0] != "unknown"  # "Home Max"
    distance = 2 if is_measure else int(not _AVERAGES.isdisjoint(words))
    aside = _MEASURES | _AVERAGES | _READING_WORDS
    return found[0] if found else " ".join(w for w in words if w not in aside), distance


def says_percent(name: str) -> bool:
    return re.search(r"\(%\)|\[%\]|[ _\d]%$|percent|(\b|_)pct\b", name.lower()) is not None


def ticks_a_second(name: str) -> float | None:
    """The unit of time that a name ends in, if any."""
    return TICKS_A_SECOND.get((words_of(name) or [""])[-1])

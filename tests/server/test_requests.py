import json
import logging

import pytest

import vtrs_fast as vf

NO_FIX = dict.fromkeys(("x", "y", "floor", "building", "label", "radius"))


@pytest.fixture(scope="module")
def client(client_of, locator):
    return client_of(locator)


def answer(client, **body):
    response = client.post("/v1/locate", json=body)
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "application/json"
    return response.json()


def test_one_scan_gets_the_library_s_fix(client, locator, scans):
    for scan in scans[:10]:
        assert answer(client, scan=scan) == locator.locate(scan).to_dict()


def test_macs_match_in_any_spelling(client, scans):
    respelt = {ap.upper().replace(":", "-"): dbm for ap, dbm in scans[0].items()}
    assert answer(client, scan=respelt) == answer(client, scan=scans[0])


def test_a_scan_of_unknown_aps_has_nulls(client):
    assert answer(client, scan={'say "hi"': -50, "café": -60.5}) == {
        **NO_FIX,
        "status": "no_known_ap",
        "unknown_aps": 2,
        "floor_probability": None,
        "label_probability": None,
    }


@pytest.mark.parametrize("size", [0, 1, 16, 17, 256, 257, 1500])
def test_a_batch_keeps_its_order(client, locator, scans, size):
    batch = ([{}, *scans] * 30)[:size]
    expected = [fix.to_dict() for fix in locator.locate_many(batch)]
    assert answer(client, scans=batch) == {"fixes": expected}


@pytest.mark.parametrize("size", [1, 3, 600])
def test_scans_of_one_spot_are_averaged(client, locator, scans, size):
    spot = (scans[:7] * 100)[:size]
    assert answer(client, average=spot) == locator.locate_average(spot).to_dict()


def test_a_survey_of_labels_gives_no_position(client_of, survey, scans):
    rooms = vf.fit(survey.replace(xy=None, floor=None, building=None), "knn")
    client = client_of(rooms)
    assert answer(client, scan=scans[0]) == rooms.locate(scans[0]).to_dict()
    assert answer(client, scans=scans)["fixes"][0]["x"] is None
    assert client.get("/v1/model").json()["coordinates"] is None


def test_a_body_saved_on_windows_is_read(client, scans):
    text = json.dumps({"scan": scans[0]}, indent=2).replace("\n", "\r\n")
    response = client.post("/v1/locate", content=text.encode("utf-8-sig"))
    assert response.json() == answer(client, scan=scans[0])


BAD_SCANS = {
    b'{"a":-50,"a":-60}': (422, "duplicate key, 'a'"),
    b'{"a":-50,"\\u0061":-60}': (422, "duplicate key, 'a'"),
    b'{"a":null,"a":-60}': (422, "duplicate key"),
    b'{"a":NaN}': (400, "NaN is not a JSON number"),
    b'{"a": Infinity}': (400, "Infinity is not a JSON number"),
    b'{"a":-Infinity}': (400, "Infinity is not a JSON number"),
    b'{"a":1e999}': (422, "reading 1e999"),
    b'{"a":-1e999}': (422, "reading -1e999"),
    b'{"a":-' + b"9" * 5000 + b"}": (422, "reading -9999"),
    b'{"b":-50,"a":80}': (422, "AP 'a' of"),
    b'{"a":100}': (422, "percent"),
    b'{"a":-200}': (422, "-200 < rss <= 0"),
    b'{"a":true}': (422, "reading true"),
    b'{"a":false}': (422, "reading false"),
    b'{"a":"-50"}': (422, 'reading "-50"'),
    b'{"a":null}': (422, "reading null"),
    b'{"a":[-50]}': (422, "reading [-50]"),
    b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}": (400, "nested too deeply"),
    b'{"a":' * 100_000 + b"1" + b"}" * 100_000: (400, "nested too deeply"),
    b'{"caf\xe9":-50}': (400, "not UTF-8"),
    b'{"\\ud800x":-50}': (400, "not valid JSON"),
    b'{"a":-50,}': (400, "trailing comma"),
    b"[-50,-60]": (422, "got `array`"),
    b"null": (422, "got `null`"),
    b'"text"': (422, "got `str`"),
    b'{"' + b"a" * 300_000 + b'":-50}': (413, "limit of 262,144 bytes"),
}


@pytest.mark.parametrize("around", [b'{"scan":%b}', b'{"scans":[{},%b]}', b'{"average":[%b]}'])
@pytest.mark.parametrize("scan", BAD_SCANS, ids=lambda scan: repr(scan[:24]))
def test_a_bad_scan_is_refused_with_its_cause(client, around, scan):
    code, cause = BAD_SCANS[scan]
    response = client.post("/v1/locate", content=around % scan)
    assert response.status_code == code
    assert cause in response.json()["detail"]
    assert len(response.content) < 400


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        (b"", 400, "empty"),
        (b'{"scan":{"a":-5', 400, "truncated"),
        (b'{"scan":{}} {"scan":{}}', 400, "trailing"),
        ('{"scan":{}}'.encode("utf-16"), 400, "not UTF-8"),
        (b"[]", 422, "got `array`"),
        (b"{}", 422, "it has none"),
        (b'{"02:00:00:00:00:01":-50}', 422, '"scan" for a {bssid: dBm} object'),
        (b'{"scan":{},"scans":[]}', 422, "it has 'scan', 'scans'"),
        (b'{"scan":{"a":-50},"scan":{}}', 422, 'duplicate key, "scan"'),
        (b'{"scans":{}}', 422, "must be a list"),
        (b'{"average":[]}', 422, "at least one scan"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(client, body, code, cause):
    response = client.post("/v1/locate", content=body)
    assert response.status_code == code
    assert cause in response.json()["detail"]


def test_a_fault_deep_in_a_batch_names_its_scan(client, scans):
    ap = next(iter(scans[0]))
    for bad, cause in (({"a": 7}, "reading 7"), ({ap: -5, ap.replace(":", "-"): -6}, "same AP")):
        response = client.post("/v1/locate", json={"scans": [{}] * 700 + [bad]})
        assert response.status_code == 422
        assert cause in response.json()["detail"]
        assert "scan 700" in response.json()["detail"]


@pytest.mark.parametrize("form", ["scans", "average"])
def test_too_many_scans_are_refused_before_any_is_parsed(client_of, locator, form):
    client = client_of(locator, max_scans=3)
    assert client.post("/v1/locate", json={form: [{"a{": -50}] * 3}).status_code == 200
    response = client.post("/v1/locate", json={form: [{"a": "no reading"}] * 4})
    assert response.status_code == 422
    assert response.json()["detail"] == "the request has 4 scans; the limit is 3"


def test_the_body_limit_is_exact(client_of, locator):
    client = client_of(locator, max_body_bytes=100)
    assert client.post("/v1/locate", content=b'{"scan":{}}'.ljust(100)).status_code == 200
    response = client.post("/v1/locate", content=b"not JSON".ljust(101))
    assert response.status_code == 413
    assert "100 bytes" in response.json()["detail"]


def test_a_failure_is_logged_without_its_message(client, scans, monkeypatch, caplog):
    def fail(self, scan, ages):
        raise RuntimeError(f"cannot locate {scan}")

    monkeypatch.setattr(vf.Locator, "locate", fail)
    with caplog.at_level(logging.DEBUG):
        response = client.post("/v1/locate", json={"scan": scans[0]})
    assert response.status_code == 500
    assert "RuntimeError" in caplog.text
    assert not any(ap in caplog.text + response.text for ap in scans[0])


def test_ages_go_with_every_form(client, locator, scans):
    mixed, ages = {**scans[-1], **scans[0]}, dict.fromkeys(scans[-1].keys() - scans[0].keys(), 30)
    right = locator.locate(mixed, ages).to_dict()
    assert answer(client, scan=mixed, ages=ages) == right != answer(client, scan=mixed)
    assert answer(client, average=[mixed], ages=[ages]) == right
    assert answer(client, scans=[mixed, mixed], ages=[None, ages])["fixes"][1] == right
    for body in ({"scan": mixed, "ages": {"a": -1}}, {"scans": [mixed], "ages": []}):
        response = client.post("/v1/locate", json=body)
        assert response.status_code == 422
        assert "ages" in response.json()["detail"]


def test_fill_values_in_a_batch_mean_unheard(client_of, locator, scans):
    partial = [dict(list(scan.items())[:5]) for scan in scans[:3]]
    filled = [
        dict.fromkeys(locator.aps, value) | scan
        for value, scan in zip((0, -1, -100), partial, strict=True)
    ]
    client = client_of(locator)
    answer = client.post("/v1/locate", json={"scans": filled})
    assert answer.status_code == 200
    assert answer.json() == client.post("/v1/locate", json={"scans": partial}).json()

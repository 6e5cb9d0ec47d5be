import io
import json
import zipfile

import numpy as np
import pytest

from vehicle import InputError

TRANSECT = [(0, 0), (10.02, 0), (10.02, 10.0)]
LINE = {"type": "LineString", "coordinates": [[-3.3, 55.9, -40], [-3.3, 55.9001, -40]]}


def ring(lon, lat, side):
    return [[lon, lat], [lon + side, lat], [lon + side, lat + side], [lon, lat + side], [lon, lat]]


def features(*geometries, **named):
    pairs = [*(("", geometry) for geometry in geometries), *named.items()]
    members = [{"type": "Feature", "properties": {"Name": n}, "geometry": g} for n, g in pairs]
    return json.dumps({"type": "FeatureCollection", "features": members})


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


@pytest.mark.parametrize("suffix", ["csv", "waypoints", "plan", "geojson", "kml", "gpx"])
def test_every_format_gives_the_same_transect(convert, plans, suffix):
    points = np.array(convert(plans / f"harbour.{suffix}", depth=2.0).points)
    np.testing.assert_allclose(points - points[0], TRANSECT, atol=0.01)


def test_kmz_and_utf_16_read_as_the_plain_kml_does(convert, plans):
    text = (plans / "harbour.kml").read_text()
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", text)
    wide = text.replace("UTF-8", "UTF-16").encode("utf-16")
    expected = convert(text, "a.kml", depth=2.0).data
    assert len(expected["limits"]["fence"]) == 4
    assert convert(zipped.getvalue(), "a.kmz", depth=2.0).data == expected
    assert convert(wide, "a.kml", depth=2.0).data == expected


def test_heights_are_not_depths_but_a_depth_property_is(convert, plans):
    with pytest.raises(InputError, match="--depth"):
        convert(json.dumps(LINE))
    assert "heights" in convert(json.dumps(LINE), depth=2.0).dropped
    assert convert(plans / "harbour.geojson").depths == [2.5] * 3


def test_a_polygon_around_the_route_is_the_fence_and_its_holes_are_kept_out_of(convert):
    lake = polygon(ring(-3.301, 55.899, 0.002), ring(-3.2995, 55.9, 0.0001))
    limits = convert(features(LINE, lake), depth=2.0).scenario.limits
    assert (len(limits.fence), [len(zone) for zone in limits.keep_out]) == (4, [4])


def test_other_polygons_go_by_their_name_or_are_listed(convert):
    beside = polygon(ring(-3.2995, 55.9, 0.0001))
    result = convert(features(LINE, **{"No-go: weir": beside, "Reef": beside}), depth=2.0)
    assert (result.scenario.limits.fence, len(result.scenario.limits.keep_out)) == (None, 1)
    assert "the polygon 'Reef'" in result.dropped


def test_with_a_spacing_a_polygon_is_surveyed(convert):
    result = convert(features(polygon(ring(-3.3, 55.9, 0.0002))), depth=2.0, spacing=2.0)
    survey = result.scenario.mission[1]
    assert (survey.key, survey.spacing, survey.depth, len(survey.area)) == ("lawnmower", 2, 2, 4)


def test_a_route_across_the_antimeridian_stays_short(convert):
    line = {"type": "LineString", "coordinates": [[179.9999, 0.5], [-179.9999, 0.5]]}
    assert convert(json.dumps(line), depth=1.0).points[1] == pytest.approx((0, 22.26), abs=0.01)


def test_gpx_prefers_routes_to_tracks_to_waypoints(convert):
    parts = [
        '<wpt lat="1" lon="1"/>',
        '<trk><trkseg><trkpt lat="2" lon="2"/></trkseg></trk>',
        '<rte><rtept lat="3" lon="3"/></rte>',
    ]
    for count in (1, 2, 3):
        result = convert(f"<gpx>{''.join(parts[:count])}</gpx>", depth=1.0)
        assert result.data["origin"] == {"lat": count, "lon": count}
        assert len(result.dropped.splitlines()) == count - 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"type": "Point",\n"coordinates": [1]}', r":2: expected a position"),
        ('{"type": "Point",\n"coordinates": [1, 2],}', r":2: not valid JSON"),
        ('{"type": "Point", "crs": {"name": "EPSG:27700"}}', "WGS 84"),
        ('{"type": "Point", "type": "Polygon"}', "duplicate key"),
        ('{"a":' * 5000, "nested too deeply"),
        ('{"a": 1}', "neither"),
        (
            "<kml><Placemark><Point><coordinates>\n\n1;2</coordinates></Point></Placemark></kml>",
            ":3:",
        ),
        ('<!DOCTYPE a [<!ENTITY b "c">]><kml>&b;</kml>', "entity declarations"),
        ("<kml>" + "<a>" * 5000, "nested 100 deep"),
        ('<gpx>\n<wpt lat="1"/></gpx>', ":2: <wpt> needs lat and lon"),
        ("<gpx>\n<wpt></gpx>", ":2: not valid XML"),
        (b"PK\x03\x04 torn", "cannot unzip"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_maps_name_the_line_and_the_cause(convert, text, message):
    with pytest.raises(InputError, match=message):
        convert(text, depth=1.0)

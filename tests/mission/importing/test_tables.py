import numpy as np
import pytest

from vehicle import InputError

CLEAN = "lat,lon,depth\n55.9,-3.3,1.5\n55.9001,-3.3002,3\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffLatitude;Longitude;Depth (m)\r\n55,9;-3,3;1,5\r\n;;\r\n55,9001;-3,3002;3\r\n",
        "sep=;\rDive 12, 4 May\r\rdepth_m;LNG;LAT\r1.5;−3.3;55.9\r3 m;−3.3002;55.9001\r",
        "# lat lon depth\n55.9  -3.3 1.5\n# the buoy\n55.9001 -3.3002   3",
        "lat\tlon\tdepth\ndeg\tdeg\t[cm]\n55.9\t-3.3\t150\n55.9001\t-3.3002\t300\nBy Zoë\n",
        'lat,lon,depth\n"55,9","-3,3","1,5"\nlat,lon,depth\n"55,9001","-3,3002",3\n',
        "id,lat,lon,depth\na,55°54'N,3°18'W,1.5\nb,N55 54.006,W3 18 0.72,3\nTotal,111.8,-6.6,4.5\n",
        "lat,lon,depth,é\n55°54'N,3°18'W,1.5\n55.9001N,3.3002W,3\n".encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(convert, text):
    assert convert(text).data == convert(CLEAN).data


def test_columns_set_each_waypoint_in_their_units(convert):
    text = "north,east,depth (ft),speed [kn],heading,hold,notes\n3,4,10,0.5,-90,5,x\n6,8,20,,,,\n"
    result = convert(text)
    first = {"north": 3, "east": 4, "depth": 3.048, "heading": 270, "hold": 5}
    assert result.data["mission"][1]["path"]["waypoints"] == [
        first | {"speed": pytest.approx(0.2572, abs=1e-4)},
        {"north": 6, "east": 8, "depth": 6.096},
    ]
    assert "origin" not in result.data
    assert "the column 'notes'" in result.dropped


@pytest.mark.parametrize(
    "text", ["lat,lon,alt\n1,2,-5", "lat,lon,z\n1,2,5", "lat,lon,depth\n1,2,-5"]
)
def test_a_level_of_unclear_sign_needs_a_depth(convert, text):
    with pytest.raises(InputError, match=r":2: .*--depth"):
        convert(text)
    assert convert(text, depth=2.0).depths == [2]


@pytest.mark.parametrize(
    ("text", "columns", "origin"),
    [
        (
            "1620129601.5;1;55.9001;-3.3001\n1620129605.5;2;55.9002;-3.3001\n",
            (),
            (55.9001, -3.3001),
        ),
        ("-122.3439,47.6078\n-122.3442,47.6078\n", (), (47.6078, -122.3439)),
        ("x,y\n-3.3001,55.9001\n-3.3001,55.9002\n", ("lon", "lat"), (55.9001, -3.3001)),
    ],
)
def test_without_a_header_the_reading_is_stated_or_given(convert, text, columns, origin):
    result = convert(text, depth=1.0, columns=columns)
    np.testing.assert_allclose(list(result.data["origin"].values()), origin)
    assert len(result.points) == 2
    assert ("without a header" in result.readings) == (not columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n-3.3001,55.9001\n", "--columns"),
        ("1,2,3\n4,5,6\n", "--columns"),
        ("lat,lon\n55,9,-3,3\n", ":2: this row has 4 cells for 2 columns"),
        ("lat,lon\n55.9,-3.3\n55.9,\n", ":3: this row needs both lat and lon"),
        ("lat,lon\n55.9,-3.3\n55.9E,3.3N\n", ":3: cannot read '55.9E' as the lat"),
        ("north;east\n1,250;2.5\n", ":2: the north '1,250' may be thousands"),
        ("north;east\n1.250;2,5\n", ":2: the north '1.250' may be thousands"),
        ("lat,lon,depth (fathoms)\n1,2,3\n", "'fathoms' is no unit"),
        ("lat,lon,latitude\n1,2,3\n", "two columns give the lat"),
        ("north,east\n6196000,480000\n", ":2: .*north must be at most"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (" \n", "empty"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(convert, text, message):
    with pytest.raises(InputError, match=message):
        convert(text, depth=1.0)

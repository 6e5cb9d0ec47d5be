import concurrent.futures
import contextlib
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vehicle import InputError
from vehicle.files import (
    FileModel,
    NonNegative,
    Number,
    check_output,
    new_folder,
    open_atomically,
    read_document,
    read_yaml,
    write_atomically,
    write_yaml,
)


class Buoy(FileModel):
    depth: NonNegative
    heading: Number = 0.0
    colour: Literal["red", "green"] = "red"


class Field(FileModel):
    format: Literal[1] = 1
    name: str = ""
    buoys: tuple[Buoy, ...] = ()
    max_depth: Number | None = None


@pytest.mark.parametrize(
    ("text", "value"),
    [("045", 45), ("090", 90), ("1e-3", 0.001), ("1.0e3", 1000), ("-.5", -0.5), ("+7.", 7)],
)
def test_numbers_are_read_as_people_mean_them(write_file, text, value):
    path = write_file(f"buoys: [{{depth: 1, heading: {text}}}]")
    assert read_yaml(path, Field).buoys[0].heading == value


@pytest.mark.parametrize("text", ["no", "on", "1:30", "2024-05-01", "2024"])
def test_text_stays_text(write_file, text):
    assert read_yaml(write_file(f"name: {text}"), Field).name == text


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfbuoys:\r\n  - depth: 2\r\n    colour: green\r\n",
        "buoys: [{depth: 2, colour: green}]".encode("utf-16"),
        b"---\n\n# A title\nBuoys:\n- {DEPTH: 2, Colour: Green}   \n\n...\n",
        b"buoys: [{depth: 2, colour: green}]\n---\n",
        b'{"buoys": [{"depth":2.0, "colour":"green"}]}',
        b"buoys:\n  - <<: &common {depth: 5, colour: green}\n    depth: 2",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    (tmp_path / "a.yaml").write_bytes(content)
    assert read_yaml(tmp_path / "a.yaml", Field).buoys == (Buoy(depth=2, colour="green"),)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("name: a\nbuoys:\n  - depth: 1\n    haeding: 3", 4, "Did you mean 'heading'?"),
        ("buoys:\n  - depth: 1\n  - heading: 3", 3, "buoys item 2 needs 'depth'"),
        ("buoys:\n  - depth: -1", 2, "depth cannot be negative"),
        ("buoys:\n  - depth: .nan", 2, "finite number, not NaN"),
        ("buoys:\n  - depth: true", 2, "must be a number, not true"),
        ("buoys:\n  - depth: 2 m", 2, "without quotes or a unit"),
        ("buoys:\n  - depth: 2,5", 2, "decimals with a point"),
        ("buoys:\n  - {depth: 2,5}", 2, "decimals with a point"),
        ("buoys:\n  - {depth:2}", 2, "space after the colon"),
        ("buoys:\n  - depth: 1e400", 2, "too large"),
        ("buoys:\n  - {depth: 1, colour: gren}", 2, "Did you mean 'green'?"),
        ("name: a\nmax_depth:", 2, "max_depth must be a number, not empty"),
        ("name: a\n\nname: b", 3, "duplicate key 'name', first given on line 1"),
        ("name: a\nName: b", 2, "duplicate key 'name'"),
        ("buoys:\n\t- depth: 1", 2, "spaces, not tabs"),
        ("name: a\nbuoys: [{depth: 1}\nmax_depth: 3\n\n", 2, "not valid YAML"),
        ("name:\xa0a\nmax_depth: 1", 2, "no-break space"),
        ("%YAML 1.1\n---\nname: a", 1, "045 is 37"),
        ("name: a\n---\nname: b", 3, "second YAML document"),
        ("name: !!python/name:os.system", 1, "tags"),
        ("buoys: &loop [*loop]", 1, "alias *loop"),
        ("name: a\nformat: 2\nnovelty: 1", 2, "format 2 is newer"),
        ("# nothing", 1, "empty"),
        ("- 1", 1, "the file must be keys with values"),
        ("name: " + "[" * 100_000, 1, "nested more than 100"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_names_the_file_the_line_and_the_cause(write_file, text, line, cause):
    path = write_file(text)
    with pytest.raises(InputError) as error:
        read_yaml(path, Field)
    assert str(error.value).startswith(f"{path}:{line}: ")
    assert cause in error.value.cause


def test_all_mistakes_are_listed_at_once(write_file):
    path = write_file("buoys:\n  - depth: deep\n  - depth: 1\n  - depth: -1")
    with pytest.raises(InputError) as error:
        read_yaml(path, Field)
    assert [row.split(":")[1] for row in str(error.value).splitlines()] == ["2", "4"]


def test_aliases_cannot_expand_without_bound(write_file):
    rows = ["a0: &a0 [1, 1]"]
    rows += [f"a{level}: &a{level} [*a{level - 1}, *a{level - 1}]" for level in range(1, 60)]
    with pytest.raises(InputError, match="aliases expand"):
        read_document(write_file("\n".join(rows)))


def test_aliases_cannot_nest_without_bound(write_file):
    rows = ["a0: &a0 [1]", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 200))]
    with pytest.raises(InputError, match="nested more than"):
        read_document(write_file("\n".join(rows)))


def test_unreadable_files_are_refused_plainly(tmp_path):
    (tmp_path / "huge.yaml").write_bytes(b"#" * 8_000_001)
    (tmp_path / "latin.yaml").write_bytes("max_depth: 1\nname: Fjørd\n".encode("latin-1"))
    causes = {
        "huge.yaml": "8 MB",
        "latin.yaml": ":2: not UTF-8",
        "none": "No such",
        "": "directory",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_yaml(tmp_path / name, Field)


@given(st.lists(st.sampled_from([*"[]{}:,-?&*!|>#'\"\n\t% 1.", "buoys", "depth", ": ", "<<"])))
def test_no_text_causes_anything_but_an_input_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "garbled.yaml"
    path.write_text("".join(pieces))
    with contextlib.suppress(InputError):
        assert isinstance(read_yaml(path, Field), Field)


SCALARS = (
    st.booleans() | st.integers(-(10**9), 10**9) | st.floats(-1e12, 1e12) | st.text(max_size=9)
)
SCALARS |= st.sampled_from(["045", "1e3", "null", "TRUE", "tRUE", ".nan", "-.5", "no", "", "a:b"])


@given(st.dictionaries(st.text("abc", min_size=1), SCALARS | st.lists(SCALARS), min_size=1))
def test_what_is_written_reads_back_the_same(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    write_yaml(path, data, comment="a comment\nof two lines")
    assert read_document(path).data == data


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_atomically(tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt), open_atomically(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_runs_that_start_together_get_separate_folders(tmp_path):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(new_folder, [tmp_path / "out"] * 16))
    assert len(set(folders)) == 16
    assert tmp_path / "out" in folders


def test_only_results_keep_a_run_out_of_a_folder(tmp_path):
    for name in ("mine/notes.txt", "used/dive.mcap"):
        write_atomically(tmp_path / name, b"")
    assert new_folder(tmp_path / "used", ["dive.mcap"]) == tmp_path / "used-2"
    assert new_folder(tmp_path / "mine") == tmp_path / "mine-2"
    assert new_folder(tmp_path / "mine", ["dive.mcap"]) == tmp_path / "mine"


def test_merged_keys_keep_their_order(write_file):
    path = write_file("one: &one {a: 1, b: 2, c: 3, d: 4, e: 5, f: 6}\ntwo: {c: 0, <<: *one}")
    merged = read_document(path).data["two"]
    assert (list(merged), merged["c"]) == (list("cabdef"), 0)


def test_an_output_replaces_only_a_result_of_its_own_kind(write_file, tmp_path):
    check_output(tmp_path / "new" / "a.xml", b"<testsuite")
    check_output(write_file("<testsuites/>", "earlier.xml"), b"<testsuite")
    mine = write_file("<gpx/>", "mine.xml")
    with pytest.raises(InputError, match="would be lost"):
        check_output(mine, b"<testsuite")
    with pytest.raises(InputError, match="cannot write it"):
        check_output(mine / "a.xml", b"<testsuite")
    with pytest.raises(InputError, match="it is a folder"):
        check_output(tmp_path, b"<testsuite")

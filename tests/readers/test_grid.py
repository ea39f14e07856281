import numpy as np
import pytest

import nogo
from nogo.readers.maps import parse_map, read_map
from nogo.spaces.grid import Grid

HEADER = "type octile\nheight 3\nwidth 4\nmap\n"


def test_movingai_terrain_and_origin():
    file = parse_map(HEADER + ".G@O\nSTW.\n....\n", "m")
    assert file.free.astype(int).tolist() == [[1, 1, 0, 0], [1, 0, 0, 1], [1, 1, 1, 1]]
    assert (file.start, file.goal, file.top_first) == (None, None, True)


def test_a_diagonal_may_not_cut_a_corner():
    grid = Grid(parse_map(HEADER + "....\n.@..\n....\n", "m").free, (0, 0), (2, 3), True)
    assert grid.targets[1].tolist() == [2, 0, -1, -1, -1, -1, -1, -1]
    assert grid.targets[2, 4] == 7


def test_several_components(tmp_path):
    (tmp_path / "m.map").write_text(HEADER + "..@.\n..@.\n..@.\n")
    result = nogo.problem(tmp_path / "m.map", start=(0, 0), goal=(2, 1), slip=0).infer()
    assert result.certified and result.viable.any(1).sum() == 5
    with pytest.raises(nogo.InputError, match="cannot be reached"):
        nogo.problem(tmp_path / "m.map", start=(0, 0), goal=(0, 3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["..G\n#x.\nS..", "\r\n ..G \r\n#X.\r\nS..\r\n\r\n", ". . G\n# x .\nS . .\n"]
)
def test_a_drawing_has_row_0_at_the_bottom_however_it_is_saved(tmp_path, text, encoding):
    (tmp_path / "m").write_bytes(text.encode(encoding))
    file = read_map(tmp_path / "m")
    assert (file.start, file.goal) == ((0, 0), (2, 2))
    assert (np.argwhere(file.marked).tolist(), np.argwhere(~file.free).tolist()) == (
        [[1, 1]],
        [[1, 0]],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("S.G\n..\n", "line 2: 2 cells"),
        ("S.G\n.?.\n", "line 2, column 2"),
        ("S.G\nS..\n", "line 2: a second S"),
        (HEADER + "....\n", "height 3, but 1 lines"),
        (HEADER + "....\n..x.\n....", "line 6, column 3"),
        ("type octile\nheight many\nwidth 4\nmap\n", "four lines"),
        ("type octile\nheight 900000\nwidth 900000\nmap\n", "past the limit"),
    ],
)
def test_bad_maps_name_the_place(text, message):
    with pytest.raises(nogo.InputError, match=message):
        parse_map(text, "m")

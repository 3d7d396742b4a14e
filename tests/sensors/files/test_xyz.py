import pytest

from sensors.errors import SourceError
from sensors.files.scans.reading import read_surface


def points_of(tmp_path, text, encoding="utf-8-sig"):
    (tmp_path / "a.xyz").write_text(text, encoding, newline="\r\n")
    return read_surface(tmp_path / "a.xyz").vertices.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1.5 0 0 255 0 0\n0 2 0 0 0 0\n\n0 0 3 1 1 1\n",
        "3\n1.5\t0\t0\n0\t2\t0\n0\t0\t3",
        "//X,Y,Z\n1.5,0,0\n0,2,0\n0,0,3",
        "Scan of Zoë\n1.5, 0, 0\n0, 2, 0\n# end\n0, 0, 3",
        '"x";"y";"z"\n"1,5";0;0\n0;2;0\n0;0;3',
        "1,5\t0\t0\n0\t2\t0\n0\t0\t3",
        "1,5 0 0\n0 2 0\n0 0 3",
        ",x,y,z\n0,1.5,0,0\n1,0,2,0\n2,0,0,3",
        "id z [mm] y [mm] x [mm]\n7 0 0 1.5\n8 0 2 0\n9 3 0 0\n9 nan nan nan",
        "Point ID,nx,ny,nz,Z_mm,Y_mm,X_mm\n1,1,1,1,0,0,1.5\n1,1,1,1,0,2,0\n1,1,1,1,3,0,0",
        '"z" "y" "x"\n"1" 0 0 1.5\n"2" 0 2 0\n"3" 3 0 0',
        "1 1.5 0 0\n5 0 2 0\n3 0 0 3",
        "P1,1.5,0,0\nP2,0,2,0\nP3,0,0,3",
        '"1,5","0,0","0,0"\n0,"2,0",0\n0,0,3',
        "x,y,z,i\n1.5,0,0,9\n7,,7,9\n0,2,0,\n,,,\n0,0,3,9",
        "1.5\t0\t0\t9\n7\t\t7\t9\n0\t2\t0\t9\n0\t0\t3\t9",
        "sep=;\n;1,5;0;0;\n;0;2;0;\n;0;0;3;",
        "1.5 0 0;;\n0 2 0;;\n0 0 3;;",
    ],
)
def test_as_people_save_it(tmp_path, text):
    assert points_of(tmp_path, text) == [[1.5, 0, 0], [0, 2, 0], [0, 0, 3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 \u22122.5 3\n1 0 0\n0 2 0\n0 0 3", "could not convert '\u22122.5' in line 1"),
        ("1.5 0 0 9\n0 2 9\n0 0 3 9", "line 2 has 3 values"),
        ("1,5;0;0\n0;2,5;0\n0;03.Mai;3", "'03.Mai' in line 3"),
        ('1.5,0.5,0\n0,2,"1,234"\n0,0,3', "'1,234' in line 2"),
        ("1.5,0,0\n0,2,#REF!\n0,0,3", "'#REF!' in line 2"),
        ('5,0,999\n0,2,"1,001"\n0,0,"1,002"', "thousands"),
        ("1,5,0,0,0,0\n1,0,2,0,0,0\n0,0,0,0,3,0", "columns or decimals"),
        ("7 1 1.5 0.5 0.5\n7 2 0.5 2.5 0.5\n8 1 0.5 0.5 3.5", "head the columns"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SourceError, match=cause) as caught:
        points_of(tmp_path, text)
    assert "damaged" not in str(caught.value)

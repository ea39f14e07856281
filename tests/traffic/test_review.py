import pytest
import yaml
from traffic.small_hall import box, overlap

import nogo

ADDED = "- polygon: [[5.5, 7.3], [6.5, 7.3], [6.5, 7.8], [5.5, 7.8]]  # the charger\n"
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The mask covers or parts")]


@pytest.fixture
def folder(site, tmp_path):
    site[2].save(tmp_path / "out")
    return tmp_path / "out"


def rerun(site, folder, rows=None, **options):
    return nogo.zones(site[0], site[1][:rows], radius=0.25, out=folder, force=True, **options)


def edit(folder, *changes):
    text = (folder / "review.yaml").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / "review.yaml").write_text(text)
    return text


def outline(zone):
    return str(zone.polygon)


def is_masked(result, zone):
    return result.mask[box(*(c + d for c in zone.centre for d in (-0.2, 0.2)))].all()


def test_comments_notes_and_decisions_outlive_reruns_with_other_logs(site, folder):
    first, second = site[2].zones
    remarks = [
        "# week 12",
        "# ask first",
        "паллета",
        "note: 'fire exit'",
        "owner: stores",
        "site: A",
    ]
    edit(
        folder,
        ("zones:\n", "site: A\n# week 12\nzones:\n"),
        ("keep: true\n", "keep: No  # ask first\n  note: паллета\n"),
        ("keep: true\n", "keep: true\n  note: 'fire exit'\n  owner: stores\n"),
        ("candidates:", f"{ADDED}candidates:"),
    )
    for rows in (None, 100, 2_000, None):
        result, text = rerun(site, folder, rows), (folder / "review.yaml").read_text()
        assert all(text.count(remark) == 1 for remark in [*remarks, "# the charger"])
        assert not is_masked(result, first) and result.mask[box(5.5, 6.5, 7.3, 7.8)].all()
        assert is_masked(result, second) and "found: false" not in text
    assert len(yaml.safe_load(text)["zones"]) == 3
    rerun(site, folder)
    assert (folder / "review.yaml").read_text() == text


@pytest.mark.parametrize(
    ("note", "encoding"), [("паллета", "cp1251"), ("dégagé", "cp1252"), ("паллета", "utf-16")]
)
def test_a_note_stays_legible_in_the_encoding_of_its_editor(site, folder, note, encoding):
    text = edit(folder, ("keep: true\n", f"keep: true\n  note: {note}\n"))
    (folder / "review.yaml").write_text(text, encoding)
    rerun(site, folder, 100)
    after = (folder / "review.yaml").read_text(encoding)
    assert after != text and f"note: {note}\n" in after


def test_an_edited_polygon_takes_the_place_of_its_zone(site, folder):
    zone, other = sorted(site[2].zones, key=lambda zone: zone.centre)
    edit(folder, (outline(zone), "[[2.6, 2.6], [3.2, 2.6], [3.2, 5], [2.6, 5]]"))
    for _ in range(2):
        result = rerun(site, folder)
        assert ((result.mask & box(0, 6, 0, 8)) == box(2.6, 3.2, 2.6, 5)).all()
        assert is_masked(result, other)
    nogo.load(folder).save(folder.with_name("copy"))
    assert (rerun(site, folder.with_name("copy")).mask == result.mask).all()


def test_a_polygon_that_is_not_kept_is_cut_out(site, folder):
    cut = "- {keep: false, polygon: [[2, 2], [5, 2], [5, 4.6], [2, 4.6]]}\n"
    edit(folder, ("candidates:", f"{cut}candidates:"))
    assert overlap(rerun(site, folder).mask, site[2].mask & ~box(2, 5, 2, 4.6)) > 0.97


def test_saving_again_and_another_review_keep_the_decisions(site, folder, tmp_path):
    text = edit(folder, ("keep: true\n", "keep: false\n"))
    with pytest.warns(nogo.NogoWarning, match="made with other decisions"):
        site[2].save(folder, force=True)
    assert yaml.safe_load((folder / "review.yaml").read_text())["zones"][0]["keep"] is False
    (other := tmp_path / "team.yaml").write_text(f"zones:\n{ADDED}")
    for review, count in ((other, 2), (None, 2)):
        result = rerun(site, folder, review=review)
        assert (len(result.zones), len(result.rejected)) == (count, 1)
    assert other.read_text() == f"zones:\n{ADDED}"
    other.write_text(text)
    assert len(rerun(site, folder, review=other).zones) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("keep: true\n", "keep: true\n  keep: false\n"), r"line \d+: .*duplicate key"),
        (("candidates:", f"mine:\n{ADDED}candidates:"), "under mine belong under zones"),
        (("  polygon: [[", "  polygon: [[1], ["), "entry 1 of zones: polygon must"),
    ],
)
def test_a_review_that_is_unclear_stops_the_run_and_is_kept(site, folder, change, message):
    text = edit(folder, change)
    with pytest.raises(nogo.InputError, match=message):
        rerun(site, folder)
    assert (folder / "review.yaml").read_text() == text


def test_a_review_with_no_marks_tells_edits_by_the_stored_result(site, folder):
    zone, other = sorted(site[2].zones, key=lambda zone: zone.centre)
    text = edit(folder, (outline(zone), "[[2.6, 2.6], [3.2, 2.6], [3.2, 5], [2.6, 5]]"))
    lines = (line for line in text.splitlines(True) if "drawn" not in line)
    (folder / "review.yaml").write_text("".join(lines))
    assert [z.accepted for z in sorted(rerun(site, folder).zones, key=lambda z: z.centre)] == [
        True,
        False,
    ]
    assert not is_masked(rerun(site, folder, 100), other)


def test_rejecting_a_zone_that_was_made_smaller_opens_all_of_it(site, folder):
    zone, other = site[2].zones
    x, y = zone.centre
    small = f"[[{x}, {y}], [{x + 0.4}, {y}], [{x}, {y + 0.4}]]"
    edit(folder, (outline(zone), small))
    rerun(site, folder)
    edit(folder, ("keep: true\n", "keep: false\n"))
    result = rerun(site, folder)
    assert [z.centre for z in result.zones + result.rejected] == [other.centre, zone.centre]


def test_a_polygon_that_crosses_itself_is_named(site, folder):
    crossed = "- polygon: [[5, 7], [7, 7.8], [7, 7], [5, 7.8]]\n"
    edit(folder, ("candidates:", f"{crossed}candidates:"))
    with pytest.warns(nogo.NogoWarning, match=r"from \(5, 7\) crosses itself"):
        rerun(site, folder)


@pytest.mark.parametrize(
    "remark", ["keep: true  # open pit\n", "keep: yes\n", "keep: true\n  by: me\n"]
)
def test_a_zone_with_a_remark_keeps_all_its_floor_until_it_is_rejected(site, folder, remark):
    first, second = site[2].zones
    edit(folder, ("keep: true\n", remark))
    own = site[2].mask & box(*(c + d for c in first.centre for d in (-2, 2)))
    short = rerun(site, folder, 100)
    assert short.mask[own].all() and not is_masked(short, second) and short.zones[0].accepted
    x, y = first.centre
    cut = f"- {{keep: false, polygon: [[{x}, {y}], [{x + 3}, {y}], [{x + 3}, {y + 3}]]}}\n"
    edit(folder, ("candidates:", f"{cut}candidates:"))
    assert 0.6 < rerun(site, folder, 100).mask[own].mean() < 0.95
    edit(folder, (remark, "keep: false\n"))
    assert not rerun(site, folder, 100).mask.any()


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_review_keeps_its_links_and_its_mode(site, folder, tmp_path, link):
    shared = (folder / "review.yaml").rename(tmp_path / "team.yaml")
    shared.chmod(0o640)
    getattr(folder / "review.yaml", link)(shared)
    before = shared.read_text()
    rerun(site, folder, 100)
    assert (folder / "review.yaml").samefile(shared) and shared.read_text() != before
    assert shared.stat().st_mode & 0o777 == 0o640


def test_a_pasted_review_is_read_and_the_spaces_of_its_notes_stay(site, folder):
    text = edit(folder, ("keep: true\n", "keep:\xa0false\xa0\n\xa0\xa0note: 10\xa0m wide\n"))
    (folder / "review.yaml").write_text(f"```yaml\n{text}```\n", "utf-8")
    assert len(rerun(site, folder).rejected) == 1
    assert "note: 10\xa0m wide" in (folder / "review.yaml").read_text("utf-8").replace(
        "\\_", "\xa0"
    )


def test_a_comment_above_an_entry_confirms_that_entry_alone(site, folder):
    first, second = site[2].zones
    edit(folder, ("- id: 2\n", "# the press line\n- id: 2\n"))
    for _ in range(2):
        short = rerun(site, folder, 100)
        assert is_masked(short, second) and not is_masked(short, first)

"""``nogo report``."""

from nogo.cli import options as opt


def command(folder: opt.Folder) -> None:
    """Write DIR/report.html, one page that works offline."""
    from nogo.cli import output
    from nogo.loading import load
    from nogo.report.page import page
    from nogo.storage.files import write_text

    with output.working("Drawing"):
        write_text(folder / "report.html", page(load(folder)))
    output.say([f"Wrote {folder / 'report.html'}"])

"""``nogo report``."""

from nogo.cli import options as opt


def command(folder: opt.Folder) -> None:
    """Write DIR/report.html, one page that works offline."""
    from nogo.cli import output
    from nogo.loading import load
    from nogo.report.page import page
    from nogo.storage.manifest import adding

    with output.working("Drawing"):
        text = page(load(folder), folder)
        with adding(folder / "report.html") as scratch:
            scratch.write_text(text, "utf-8", newline="\n")
    output.say([f"Wrote {folder / 'report.html'}"])

"""MkDocs hooks, so that the pages can stay plain Markdown that reads well in the repository.

The README becomes the front page. The changelog, and each source file that is linked to, is a page.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
SOURCE = re.compile(r"\]\(\.\./([^)#]+\.py)\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages that are not in docs/."""
    pages = {"index.md": re.sub(r'(?<=[("])docs/', "", (ROOT / "README.md").read_text("utf-8"))}
    pages["CHANGELOG.md"] = (ROOT / "CHANGELOG.md").read_text("utf-8")
    for page in files.documentation_pages():
        for name in SOURCE.findall(page.content_string):
            code = (ROOT / name).read_text("utf-8")
            pages[f"source/{name}.md"] = f"# {name}\n\n```python\n{code}```\n"
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Point the links at those pages."""
    return SOURCE.sub(r"](source/\1.md)", markdown)

"""Gathers the site's pages in dist/pages: docs/, the README, and a page for each other file that they link to.

The manual's links are written for a checkout, where they must work too, so they are rewritten here.
"""

import posixpath
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ROOT / "dist/pages"
LOCAL_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")


def page_of(path: str) -> str:
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"repository/{path.removesuffix('.md')}.md"


def write_page(path: str) -> set[str]:
    """Returns the files outside docs/ that it links to."""
    source, page, linked = ROOT / path, page_of(path), set()

    def on_the_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[0]))
        linked.add(target)
        return posixpath.relpath(page_of(target), posixpath.dirname(page) or ".")

    text = source.read_text(encoding="utf-8")
    if source.suffix == ".md":
        text = LOCAL_LINK.sub(on_the_site, text)
    else:
        text = f"# {path}\n\n````{source.suffix[1:]}\n{text}````\n"
    (PAGES / page).parent.mkdir(parents=True, exist_ok=True)
    (PAGES / page).write_text(text, encoding="utf-8")
    # The site's generator reports the links to files that don't exist.
    return {each for each in linked if not each.startswith(("docs/", "../")) and (ROOT / each).is_file()}


def main() -> None:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES)
    waiting = {"README.md", *(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))}
    written = set()
    while waiting:
        written.add(path := waiting.pop())
        waiting |= write_page(path) - written


if __name__ == "__main__":
    main()

"""These hooks complete the site for MkDocs.

A page may link to any file or folder of the repository, as it does when it is read as a plain file. The site
shows each such target under repository/, so that it needs no other host.
"""

import logging
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from pathspec import GitIgnoreSpec

from manual.markdown import with_links

_OUTSIDE = "repository"
_NOT_SEARCHED = "---\nsearch: {exclude: true}\nhide: [navigation]\n---\n"


def on_config(config: MkDocsConfig) -> None:
    docs = Path(config.docs_dir)
    config.nav = _with_folders(config.nav, docs, set(_entries(config.nav)))


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the pages at the repository's top, and all outside docs/ that a page links to."""
    root = Path(config.docs_dir).parent
    waiting = [path.name for path in root.glob("*.md")]
    for page in files.documentation_pages():
        waiting += _targets(page.content_string, f"docs/{page.src_uri}")
    while waiting:
        path = waiting.pop()
        uri = _uri(root, path)
        if path.startswith(("docs/", "..")) or uri in files.src_uris or not (root / path).exists():
            continue
        text = _page_for(root, path)
        files.append(File.generated(config, uri, content=text or (root / path).read_bytes()))
        waiting += _targets(text or "", _path(uri))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Point each link at its target's place in the site. MkDocs then reports those that lead nowhere."""
    root, uri = Path(config.docs_dir).parent, page.file.src_uri

    def in_site(link: str) -> str:
        target = _uri(root, _resolved(link, _path(uri)))
        if f'src="{link}"' in markdown and target not in files.src_uris:  # MkDocs does not check HTML.
            logging.getLogger("mkdocs").warning("%s shows the picture %s, which is missing.", uri, link)
        return posixpath.relpath(target, posixpath.dirname(uri) or ".") + "".join(link.partition("#")[1:])

    return with_links(markdown, in_site)


def _entries(nav: list[Any]) -> Iterator[str]:
    for entry in nav:
        [value] = entry.values() if isinstance(entry, dict) else [entry]
        yield from _entries(value) if isinstance(value, list) else [value]


def _with_folders(nav: list[Any], docs: Path, listed: set[str]) -> list[Any]:
    result: list[Any] = []
    for entry in nav:
        if isinstance(entry, dict):
            [(title, value)] = entry.items()
            result.append({title: _with_folders(value, docs, listed) if isinstance(value, list) else value})
        elif entry.endswith("/"):
            result += sorted({entry + page.name for page in (docs / entry).glob("*.md")} - listed)
        else:
            result.append(entry)
    return result


def _resolved(link: str, page: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link.partition("#")[0]))


def _targets(text: str, page: str) -> list[str]:
    links: list[str] = []
    with_links(text, lambda link: links.append(link) or link)
    return [_resolved(link, page) for link in links]


def _uri(root: Path, path: str) -> str:
    """Return where the site has this path of the repository."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    if (root / path).is_dir():
        return f"{_OUTSIDE}/{path}/files.md"
    is_wrapped = not path.endswith(".md") and _text(root / path) is not None
    return f"{_OUTSIDE}/{path}{'.md' if is_wrapped else ''}"


def _path(uri: str) -> str:
    """Return the path of the repository to which a page's links are relative."""
    return uri.removeprefix(f"{_OUTSIDE}/") if uri.startswith(f"{_OUTSIDE}/") else f"docs/{uri}"


def _text(file: Path) -> str | None:
    try:
        text = file.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        return None
    return None if "\0" in text else text


def _page_for(root: Path, path: str) -> str | None:
    """Return the page that shows a folder or a text file. Any other file is offered as it is."""
    file = root / path
    if file.is_dir():
        ignored = GitIgnoreSpec.from_lines((root / ".gitignore").read_text(encoding="utf-8").splitlines())
        names = sorted(each.name + "/" * each.is_dir() for each in file.iterdir())
        links = (f"- [`{name}`]({name})\n" for name in names if not ignored.match_file(f"{path}/{name}"))
        return f"{_NOT_SEARCHED}# `{path}`\n\n{''.join(links)}"
    text = _text(file)
    if text is None or file.suffix == ".md":
        return text
    return f"{_NOT_SEARCHED}# `{path}`\n\n````{file.suffix[1:]}\n{text.rstrip()}\n````\n"

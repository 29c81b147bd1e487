"""Gives the MkDocs site the README as its home page, and the bundled model cards."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent


def on_files(files: Files, config: Any) -> Files:
    """Adds those pages."""
    cards = ROOT.glob("orchardvision/weights/*/README.md")
    pages = {f"cards/{card.parent.name}/README.md": card for card in cards}
    for name, path in (pages | {"index.md": ROOT / "README.md"}).items():
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Turns links that work in the repository into ones that work on the site."""
    markdown = markdown.replace("](docs/", "](").replace("](../orchardvision/weights/", "](cards/")
    return re.sub(r"\[([^]]+)\]\((\.\./)?(examples|LICENSE|orchardvision)[^)]*\)", r"\1", markdown)

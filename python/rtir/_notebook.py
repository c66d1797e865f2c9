"""IR as a notebook shows it."""

import html
import re

#: A notebook stores what it shows, and grows slow with megabytes of it.
MAX_LINES = 2000

_TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]|\\.)*")'
    r"|(?P<value>%[\w.$#-]+)"
    r"|(?P<type>\b(?:tensor|memref|vector)<[^<>]*>)"
    r"|(?P<op>\b[a-z_]+\.[a-z_0-9.]+\b)"
    r"|[^\w]|\w+"
)

#: These can be read on a light background and on a dark one.
_COLOURS = {"string": "#b5731a", "value": "#3584c6", "type": "#2f9461", "op": "#a45cc7"}


def to_html(title: str, text: str) -> str:
    lines = text.splitlines()
    code = _TOKEN.sub(_token_to_html, "\n".join(lines[:MAX_LINES]))
    if len(lines) > MAX_LINES:
        code += f"\n... and {len(lines) - MAX_LINES} more lines, which print() shows"
    return (
        f"<details open><summary>{html.escape(title)}</summary>"
        f'<pre style="max-height: 32em; overflow: auto">{code}</pre></details>'
    )


def _token_to_html(token: re.Match[str]) -> str:
    text = html.escape(token[0])
    if token.lastgroup is None:
        return text
    return f'<span style="color: {_COLOURS[token.lastgroup]}">{text}</span>'

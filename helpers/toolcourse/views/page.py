"""Views outside a notebook: one HTML file that needs nothing else, and runs no script."""

from markupsafe import Markup

from toolcourse.views.markup import STYLE, encodable, fill, stack

_HEAD = Markup(
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width,initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
    "<style>:root{color-scheme:light dark}body{font-family:system-ui,sans-serif;margin:2em auto;"
    "padding:0 1em}</style>"
)


def page(title: str, *parts: object) -> str:
    body = fill('<body class="tc"><h1>{}</h1>{}</body></html>', title, stack(*parts))
    return encodable(_HEAD + STYLE + Markup("<title>{}</title>").format(title) + body) + "\n"

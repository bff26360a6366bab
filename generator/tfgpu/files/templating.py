"""The Jinja2 environment of templates/."""

import functools
from collections.abc import Mapping, Sequence

import jinja2

from tfgpu.files import assets, output


def fill(template: str, **values: object) -> str:
    """Return the text of a template in templates/, filled with `values`."""
    return _environment().get_template(template).render(mark=output.MARK, **values)


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    """Return a Markdown table. The first row is its heading."""
    heading, *body = ["| " + " | ".join(map(output.markdown_text, row)) + " |" for row in rows]
    rule = "|" + " --- |" * len(rows[0])
    return "\n".join([heading, rule, *body])


def _ruby_pairs(pairs: Mapping[str, str]) -> list[str]:
    """Return the lines of a Ruby hash, with the arrows in a column as Homebrew's style has them."""
    width = max((len(output.ruby_string(key)) for key in pairs), default=0)
    return [
        f"{output.ruby_string(key):{width}} => {output.ruby_string(value)}"
        for key, value in pairs.items()
    ]


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(assets.ROOT / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        ruby=output.ruby_string,
        ruby_pairs=_ruby_pairs,
        text=output.markdown_text,
        table=markdown_table,
    )
    return environment

"""The one Jinja environment, which renders the pages in `templates/`."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_template(name: str, /, **values: object) -> str:
    """Render a page. Values are escaped, and one that the template lacks is an error."""
    return _environment().get_template(name).render(values)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("nhg_core.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

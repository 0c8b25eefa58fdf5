"""Country and market holidays, from the `holidays` package."""

import warnings
from functools import lru_cache

from .bodies import Body
from .errors import did_you_mean, refusal
from .times import day_number

YEARS = range(1970, 2101)


def canonical_source(written: Body) -> Body:
    """`{country, subdivision}` or `{market}` in the package's own codes."""
    from holidays.registry import COUNTRIES, FINANCIAL

    if ("country" in written) == ("market" in written):
        raise refusal("Give one of 'country' and 'market'.")
    key, registry = ("country", COUNTRIES) if "country" in written else ("market", FINANCIAL)
    # An entry lists a class name, the main code, and then other codes.
    codes = {name: entry[1] for title, entry in registry.items() for name in (title.replace("_", " ").title(), *entry)}
    source = {key: _look_up(written[key], codes, key)}
    if "subdivision" in written:
        import holidays

        calendar = getattr(holidays, source[key])()
        codes = {code: code for code in calendar.subdivisions} | dict(calendar.subdivisions_aliases)
        source["subdivision"] = _look_up(written["subdivision"].removeprefix(f"{source[key]}-"), codes, "subdivision")
    return source


def _look_up(name: str, codes: dict[str, str], key: str) -> str:
    for known, code in codes.items():
        if known.casefold() == name.casefold():
            return code
    hint = did_you_mean(name, codes) or f" Known: {', '.join(sorted(set(codes.values()))[:60]) or 'none'}."
    raise refusal(f"No holidays are known for the {key} {name!r}.{hint}", key)


@lru_cache(maxsize=256)
def holiday_days(country: str = "", market: str = "", subdivision: str | None = None) -> dict[str, list[int]]:
    """Each holiday's name with its days, ascending."""
    import holidays

    source = getattr(holidays, country or market)
    blank = source()
    # Left to itself the package follows the host's locale, and range names must be the same on every host.
    own = blank.default_language
    language = "en_US" if "en_US" in blank.supported_languages and not str(own).startswith("en") else own
    with warnings.catch_warnings(action="ignore"):
        calendar = source(subdiv=subdivision, years=YEARS, language=language, expand=False)
    days: dict[str, list[int]] = {}
    for day in sorted(calendar):
        for name in calendar.get_list(day):
            days.setdefault(name, []).append(day_number(day))
    return days

"""The script that draws the page's charts. It takes over a second to make, so it is made once and kept."""

from contextlib import suppress
from importlib import metadata

from platformdirs import user_cache_path

from adaptbench.base.files import replaced_whole
from adaptbench.report.formats.vegalite import VERSION


def vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed, as vl-convert ships them."""
    kept = user_cache_path("adaptbench") / f"vega-lite-{VERSION}-{metadata.version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")

    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=VERSION)  # type: ignore[call-arg]
    with suppress(OSError):  # without a place to keep it, it is made each time
        kept.parent.mkdir(parents=True, exist_ok=True)
        with replaced_whole(kept) as file:
            file.write(script.encode())
    return script

"""The script that draws the page's charts. It takes over a second to make, so it is made once and kept."""

import os
from contextlib import suppress
from importlib import metadata

from platformdirs import user_cache_path

from adaptbench.report.formats.vegalite import VERSION


def vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed, as vl-convert ships them."""
    kept = user_cache_path("adaptbench") / f"vega-lite-{VERSION}-{metadata.version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")

    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=VERSION)  # type: ignore[call-arg]
    partial = kept.with_suffix(f".{os.getpid()}.partial")
    with suppress(OSError):  # without a place to keep it, it is made each time
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(script, encoding="utf-8")
        partial.replace(kept)
    return script

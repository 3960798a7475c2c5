"""Pictures and sounds of what a suite's conditions and front-ends do to one clip."""

from adaptbench.cli.clip_views.views import ClipViews, clip_views
from adaptbench.cli.clip_views.writing import write_views

__all__ = ["ClipViews", "clip_views", "write_views"]

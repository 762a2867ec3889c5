"""Builds the API reference into build/api: uv run python .ci/reference.py"""

from pathlib import Path

import pdoc

import tfwv

for module in (tfwv, tfwv.training):  # pdoc does not see names that load on first use
    vars(module).update({name: getattr(module, name) for name in module.__all__})
pdoc.render.configure(docformat="google")
bases = "tfwv.vectors.queries", "tfwv.vectors.table"  # of WordVectors, whose page then links to their methods
pdoc.pdoc(
    "tfwv", "tfwv.export", "tfwv.text", *bases, output_directory=Path(__file__).parents[1] / "build/api"
)

"""Finds cycles between modules. import-linter holds the order of the apps, and its cycle check is for packages."""

import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp


def test_no_modules_import_each_other():
    """Imports inside functions and under TYPE_CHECKING count too."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    graph = grimp.build_graph(*project["tool"]["importlinter"]["root_packages"], cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}

    in_order = list(TopologicalSorter(imports).static_order())  # its CycleError names the modules

    assert in_order.index("core.audit") < in_order.index("core.tokens")

import ast
import inspect
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from conftest import ROOT

import sesam_cli

SOURCE = ROOT / "sesam_cli"
FRONTS = {"__init__", "__main__", "estimators", "estimator_base"}


def imports():
    """(file, module) for every import, those inside functions too."""
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(SOURCE), prefix + a.name) for a in node.names)


def test_a_package_imports_only_from_those_above_it_in_the_manual():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    order = re.findall(r"^\| `(\w+)/`", page, re.MULTILINE)
    assert set(order) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    rank = {name: place for place, name in enumerate(order)}
    rank |= dict.fromkeys(FRONTS, rank["cli"])
    wrong = []
    for path, module in imports():
        if module.startswith("sesam_cli."):
            ours, theirs = path.parts[0].removesuffix(".py"), module.split(".")[1]
            is_barred = ours == "labelling" and theirs in ("experiment", "report")
            if is_barred or rank.get(theirs, -1) > rank.get(ours, -1):
                wrong.append(f"{path} imports {module}")
    assert not wrong


def test_what_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needed, optional = (
        {re.match(r"[\w-]+", line)[0] for line in lines}
        for lines in (project["dependencies"], extras["dask"] + extras["jax"])
    )
    modules = {module.split(".")[0] for _, module in imports()}
    providers = packages_distributions() | {"distributed": ["dask"]}
    imported = {
        providers.get(module, [module])[0].lower().replace("_", "-")
        for module in modules - sys.stdlib_module_names - {"sesam_cli"}
    }
    assert imported - needed - optional == set()
    assert needed - imported <= {"lxml"}  # openpyxl is quicker with it.


def test_the_public_signatures_can_be_inspected():
    """Editors and `help` evaluate annotations, which must then name nothing imported late."""
    public = [getattr(sesam_cli, name) for name in sesam_cli.__all__]
    methods = [m for thing in public for _, m in inspect.getmembers(thing, inspect.isfunction)]
    signatures = {f.__qualname__: inspect.signature(f) for f in public + methods}
    assert "explain" in signatures["Labeller.answers"].parameters

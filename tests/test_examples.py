"""Each script in examples/ runs, and finds what it planted."""

import runpy
from pathlib import Path

import pytest

EXPECTED = {
    "factors_and_hierarchy.py": "Sales ~ Price + Advertising + Shelf + Advertising:Shelf",
    "large_p.py": "proven: y ~ x3 + x141 + x592>",
    "salary_lab.py": "Hits + CRBI + PutOuts + Division",
    "subset_or_lasso.py": "1  subset      5.",
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "script", sorted(Path(__file__).parent.parent.glob("examples/*.py")), ids=lambda path: path.name
)
def test_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert EXPECTED[script.name] in capsys.readouterr().out

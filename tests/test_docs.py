import re
from pathlib import Path

import jax
import pytest
import yaml

from npbench.config import catalogue
from npbench.runs import references, store

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_errata_cover_exactly_what_fails_as_printed():
    failures = (ROOT / "docs/errata.md").read_text("utf-8").partition("## Faulty proofs")[0]
    runs = map(store.load, references.shipped_runs("paper"))
    failing = {run.experiment for run in runs if run.result.verdict in ("corrected", "refuted")}
    assert set(re.findall(r"`npbench run (\w+)", failures)) == failing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)# ]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_example_experiment_works():
    (config,), (module,) = (blocks("docs/experiments.md", kind) for kind in ("yaml", "python"))
    experiment, names = catalogue.from_fields("lemma99", yaml.safe_load(config)), {}
    exec(module, names)
    params = names["Params"](**{key: p.default for key, p in experiment.params.items()})
    with jax.enable_x64(True):
        assert names["run"](params, jax.random.key(0)).verdict == "confirmed"


def test_the_python_example_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-cnp").mkdir()
    sample = ROOT / "tests/training/samples/v1/cnp.safetensors"
    (tmp_path / "my-cnp/checkpoint.safetensors").symlink_to(sample)
    (example,), names = blocks("docs/python.md", "python"), {}
    exec(example, names)
    assert names["draws"].shape == (8, 50, 1) and names["result"].verdict == "corrected"

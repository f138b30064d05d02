"""The benchmark's statistics, on cases with known answers."""

import json
import sys

import numpy as np
import pytest

from benchmarks import faithfulness


def test_auc_counts_the_pairs_in_order_and_half_of_the_ties():
    assert faithfulness.auc(np.array([0.9, 0.4, 0.4, 0.6]), np.array([1, 1, 0, 0])) == 2.5 / 4


def test_the_fit_finds_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(20_000), rng.normal(size=20_000)])
    offsets = -features[:, 1].clip(0, 1)
    labels = rng.random(20_000) < 1 / (1 + np.exp(-(features @ [-1, 2] + offsets)))
    assert faithfulness.fit(features, labels * 1.0, offsets) == pytest.approx([-1, 2], abs=0.1)


def test_it_fits_tests_and_counts_warnings_on_the_files_that_it_is_given(
    tmp_path, monkeypatch, capsys
):
    article = "Quenby council approved a new bridge on Tuesday."
    cases = [("Quenby approves bridge", True), ("Norland approves bridge", False)] * 10
    rows = [{"article": article, "summary": summary, "faithful": label} for summary, label in cases]
    (file := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    uses = [f"--{use}={file}" for use in ("fit", "test", "headlines")]
    monkeypatch.setattr(sys, "argv", ["faithfulness", "--no-entailment", *uses])
    faithfulness.main()
    fitted, weights, tested, rates = capsys.readouterr().out.splitlines()
    assert "cross-validated AUC 1.000" in fitted
    assert json.loads(weights)["names"] < 0
    assert "100% of the unfaithful and 0% of the faithful" in tested
    assert rates.endswith("20 headlines: name 50.0%, any 50.0%")

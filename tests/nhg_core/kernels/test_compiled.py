"""The compiled loops of int8 search, against the same arithmetic in torch."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.kernels.compiled import Attended, _compiled, attend, quantised, rotated
from nhg_core.runtime import page_out

HEADS, WIDTH = 4, 8
SEEDED = settings(max_examples=30, deadline=None, derandomize=True)


@SEEDED
@given(st.integers(1, 200), st.sampled_from([64, 128]), st.booleans())
def test_levels_times_rotated_weights_are_nearly_the_exact_product(width, middle, is_normalised):
    torch.manual_seed(width)
    rows, weight = 1_000 * torch.randn(6, width), torch.randn(40, width)
    rows[0] = 0
    gain = torch.randn(width) if is_normalised else None
    levels, steps = quantised(rows, middle, gain, 1e-6)
    exact = (torch.rms_norm(rows, [width], gain, 1e-6) if is_normalised else rows) @ weight.T
    product = ((levels.float() - middle) * steps) @ rotated(weight).T
    assert (product - exact).norm() < 2 / middle * exact.norm()
    assert int(levels.max()) < 2 * middle
    assert not product[0].any()


def test_a_diverged_row_stays_nan_and_leaves_the_others_alone():
    rows = torch.ones(2, 32)
    rows[0, 3] = torch.nan
    assert quantised(rows, 128)[1].isnan().flatten().tolist() == [True, False]


def attention_case(rows, longest, scale):
    torch.manual_seed(rows + longest)
    queries, table = scale * torch.randn(rows, HEADS * WIDTH), torch.randn(50, 2 * HEADS * WIDTH)
    indices, counts = torch.randint(50, (rows, longest)), torch.randint(1, longest + 1, (rows,))
    bias, offsets = torch.randn(longest + 5, HEADS), torch.randint(5, (rows,))
    return queries, table.bfloat16(), Attended(indices, counts, bias, offsets)


@SEEDED
@given(st.integers(1, 9), st.integers(1, 40), st.sampled_from([0.1, 1, 30]))
def test_attention_equals_the_softmax_over_each_rows_own_keys(rows, longest, scale):
    queries, table, attended = attention_case(rows, longest, scale)
    for row, result in enumerate(attend(queries, table, attended)):
        count, offset = attended.counts[row], attended.offsets[row]
        own = table[attended.indices[row, :count]].float()
        keys, values = own.view(-1, 2, HEADS, WIDTH).permute(1, 2, 0, 3)
        scores = keys @ queries[row].view(HEADS, WIDTH, 1)
        weights = (scores.mT + attended.bias[offset:][:count].T[:, None]).softmax(dim=-1)
        torch.testing.assert_close(result, (weights @ values).flatten(), atol=2e-3, rtol=0)


def test_attention_is_the_same_to_the_last_bit_on_any_number_of_threads(monkeypatch):
    case, results = attention_case(401, 40, 1), []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        results.append(attend(*case))
    assert torch.equal(*results)


def test_a_weight_that_was_changed_in_its_mapping_survives_paging_out(tmp_path):
    (tmp_path / "weights").write_bytes(torch.arange(50_000.0).numpy().tobytes())
    mapped = torch.from_file(str(tmp_path / "weights"), shared=False, size=50_000)
    mapped[:9_000] = -1
    expected = mapped.clone()
    page_out(mapped[7:])
    assert torch.equal(mapped, expected)


def test_a_damaged_cache_of_machine_code_is_passed_over(tmp_path, monkeypatch):
    def fill(array):
        array[0] = 7

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    for _ in range(2):
        _compiled(fill)(array := np.zeros(1))
        assert array[0] == 7
        [index] = tmp_path.rglob("*.nbi")
        index.write_bytes(b"")

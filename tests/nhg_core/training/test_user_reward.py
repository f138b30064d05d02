import sys
import uuid

import pytest

from nhg_core.errors import InputError
from nhg_core.training.user_reward import UserReward, code_digest, code_folders

TEXTS = ["One", "Two words"], ["a", "b"], ["c", "d"]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a module into the current folder, and gives the name of its function `score`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder not in ("", ".")])
    module = f"mine_{uuid.uuid4().hex}"

    def write(body, before=""):
        source = f"{before}\ndef score(headlines, references, articles):\n    {body}\n"
        (tmp_path / f"{module}.py").write_text(source)
        return f"{module}:score"

    return write


@pytest.mark.parametrize("kind", ["list", "tuple", "numpy.array", "torch.tensor"])
def test_a_function_in_the_current_folder_gets_three_lists(write, kind, capsys):
    check = "assert (headlines, references, articles) == (['One', 'Two words'], [*'ab'], [*'cd'])"
    body = f"{check}; print('noise'); return {kind}([len(line) for line in headlines])"
    assert UserReward(write(body, "import numpy, torch"))(*map(tuple, TEXTS)) == [3.0, 9.0]
    assert capsys.readouterr() == ("", "noise\n")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return {}['clicks']", r"raised KeyError: 'clicks' \(.*\.py, line 3\)"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("return [1.0, float('nan')]", "returned NaN for the headline 'Two words'"),
        ("return [float('-inf'), 1]", "returned -inf for the headline 'One'"),
        ("return [1.0]", r"returned \[1.0\] for 2 headlines"),
        ("return 0.5", "returned 0.5 for 2 headlines"),
        ("return [None, 1]", "one number for each"),
        ("return ['1', '2']", "one number for each"),
        ("pass", "returned None"),
    ],
)
def test_a_faulty_result_is_refused_with_the_rewards_name(write, body, cause):
    name = write(body)
    with pytest.raises(InputError, match=f"the reward {name} .*{cause}"):
        UserReward(name)(*TEXTS)


def test_a_reward_that_cannot_be_loaded_is_refused_with_the_cause(write):
    with pytest.raises(InputError, match=r"module of the reward nowhere:score: .*PYTHONPATH"):
        UserReward("nowhere:score")
    with pytest.raises(InputError, match="No module named 'absent_library'"):
        UserReward(write("pass", "import absent_library"))
    with pytest.raises(InputError, match="SyntaxError"):
        UserReward(write("return ("))
    with pytest.raises(InputError, match=r"\.py has no function scorer"):
        UserReward(write("return [  ]") + "r")


def test_the_digest_covers_the_code_that_a_reward_imports_and_no_other(write, tmp_path):
    (tmp_path / "house").mkdir()
    (tmp_path / "house" / "__init__.py").write_text("")
    (tmp_path / "house" / "rules.py").write_text("import limits")
    (tmp_path / "limits.py").write_text("MOST = 3")
    name = write("from house import rules", "import json, yaml")
    digests = [code_digest([name])]
    (tmp_path / "unrelated.py").write_text("")
    assert code_digest([name]) == digests[0]
    (tmp_path / "limits.py").write_text("MOST = 4")
    digests.append(code_digest([name]))
    write("from house import rules; pass", "import json, yaml")
    assert len({*digests, code_digest([name])}) == 3
    assert code_folders([name]) == [str(tmp_path)]
    assert code_digest([]) == ""

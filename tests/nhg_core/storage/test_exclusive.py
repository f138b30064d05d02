"""The lock that runs wait for. The registry's tests cover `create_exclusively`."""

import time
from concurrent.futures import ThreadPoolExecutor

from nhg_core.storage.exclusive import waiting_lock


def test_holders_take_turns_although_each_removes_the_lock_s_file(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def add_one(_):
        with waiting_lock(tmp_path / "lock", "waiting"):
            count = int(counter.read_text())
            time.sleep(0.005)
            counter.write_text(str(count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(24)))
    assert counter.read_text() == "24"
    assert list(tmp_path.iterdir()) == [counter]

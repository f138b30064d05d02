from contextlib import closing

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nhg_core.tracking.curves import CurveReader
from nhg_core.training.metrics_logger import MetricsLogger
from nhg_core.training.validation import Validation


def write_curves(folder, steps):
    with closing(MetricsLogger("mle", steps[-1], folder)) as logger:
        for step in steps:
            logger.step(step, torch.tensor(1 / step), torch.tensor(True), 1)
        logger.validation(step, Validation(9.0, 4.0, {"validation": {"rouge1": 9.0}}), is_best=True)
    [file] = (folder / "mle").iterdir()
    return file


def test_a_growing_file_gives_each_point_once_as_tensorboard_reads_it(tmp_path):
    file = write_curves(tmp_path, range(1, 20))
    expected = EventAccumulator(str(file)).Reload().Scalars("loss")
    content, reader, points = file.read_bytes(), CurveReader(tmp_path), []
    for end in range(0, len(content) + 7, 7):
        file.write_bytes(content[:end])
        points += reader.new_points()
    losses = [(point.step, point.value) for point in points if point.name == "mle/loss"]
    assert losses == [(point.step, point.value) for point in expected]


def test_a_long_curve_is_thinned_but_no_validation_is_lost(tmp_path):
    write_curves(tmp_path, [999, 1000, 1001, 1010, 12_300, 12_345])
    points = [(point.name, point.step) for point in CurveReader(tmp_path).new_points()]
    assert [step for name, step in points if name == "mle/loss"] == [999, 1000, 1010, 12_300]
    assert ("mle/validation/rouge1", 12_345) in points

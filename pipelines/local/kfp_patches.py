"""TRANSITIONAL: goes once its importers name the new modules."""

from pipelines.kfp_internals import step_name, with_this_python
from pipelines.local.step_output import StepOutput

__all__ = ["StepOutput", "step_name", "with_this_python"]

"""Studies: many systems on one corpus, from a YAML file to a pipeline that ends in one table.

Start at `plan.plan_study`, which turns a `definition.Study` into the work that `pipeline` compiles.
"""

"""Training by maximum likelihood and by minimum risk, and tuning the search afterwards.

Start at `train.train`, which owns the folders. It runs a `stage.TrainingStage`, which assembles the
model, data and objective (`mle` or `minimum_risk`) for the loop in `trainer.Trainer`.
"""

"""Printable headlines of a model in memory, by the way that the command and the API take."""

from copy import copy

from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor


def article_headlines(model, articles, config):
    model = copy(model)
    model.decode = config
    return Predictor(model).headlines(articles, GenerationOptions())

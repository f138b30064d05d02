"""From settings to a network."""

from importlib import import_module

from nhg_core.models.config import ModelConfig
from nhg_core.models.encoder_decoder import EncoderDecoder
from nhg_core.models.interface import HeadlineModel
from nhg_core.models.vocabulary import WordVocabulary


def build_network(config: ModelConfig, vocabulary: WordVocabulary) -> HeadlineModel:
    if config.system is None:
        return EncoderDecoder(config, vocabulary)
    module = import_module(f"nhg_core.models.systems.{config.system.replace('-', '_')}")
    return module.Network(config, vocabulary)

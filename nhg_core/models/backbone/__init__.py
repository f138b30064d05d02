"""Pretrained Hugging Face encoder-decoders behind the one model interface."""

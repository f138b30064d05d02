"""Pretrained transformers encoder-decoders as a `HeadlineModel`. See `loading.open_backbone`."""

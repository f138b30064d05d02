"""Pretrained transformers models as a `HeadlineModel`. See `loading.open_backbone`."""

"""Headline networks, and the folder that stores a model.

`interface.HeadlineModel` is what every network implements, and `folder.load_model` opens one.
"""

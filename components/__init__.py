"""One Kubeflow component per step: arguments in, one library call, artifacts out.

`base` says how they are declared, and `pipelines.headline_pipeline` connects them.
"""

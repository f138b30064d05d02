"""The HTTP server, which answers with a `generation.Predictor`. Start at `app.build_app`."""

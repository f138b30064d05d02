"""From articles to printable headlines. Start at `predictor.Predictor`.

One article goes through the modules in this order:

1. `options`: what the user asked for, laid over the model's own `decode.` settings.
2. `predictor`: the loaded model, which picks a generator for those settings.
3. `headline_generator`: takes the article through the next four.
4. `stories`: cleans it, and turns away an input with no story or in an unreadable script.
5. `rules`: chooses the constraints.
6. `batch_search`: batches it with others, runs `decoding.beam_search`, and retries more widely.
7. `printing`: spells the hypotheses for print, and ranks doubtful ones lower.
8. `attention_map`, if asked: which words of the article each word of the headline drew on.
"""

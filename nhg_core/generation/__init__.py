"""From articles to printable headlines. Start at `predictor.Predictor`.

One article goes through the modules in this order:

1. `options`: what the user asked for, laid over the model's own `decode.` settings.
2. `predictor`: the loaded model, which picks a generator for those settings.
3. `headline_generator`: cleans and tokenises the article, and chooses the constraints.
4. `batch_search`: batches it with others, runs `decoding.beam_search`, and retries more leniently.
5. `headline_generator` again: ranks the hypotheses, and restores case and punctuation.
6. `attention_map`, if asked: which words of the article each word of the headline drew on.
"""

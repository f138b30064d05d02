"""Systems that the parts of `EncoderDecoder` cannot compose, one to a module.

`model.system` names a module, with hyphens for underscores, and `encoder_decoder.system_class`
finds the one public network that it defines. Listing the modules imports none.
"""

"""Systems that the parts cannot compose. Each module here has a class `Network`.

`model.system` names a module, with hyphens for underscores. Listing them imports none.
"""

"""`make bench`: NHG beside OpenNMT-py, plain MRT and the Perl ROUGE. Start at `__main__`."""

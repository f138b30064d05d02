description: The network of `paper`, in larger batches than the paper used. For a GPU of 40 GB; unmeasured.
extends: paper
# A step launches as many kernels for a large batch as for a small one, and the launches take the time.
mle:
  batch_size: 512
  max_epochs: 15
  max_steps: 120000  # enough for those epochs of Gigaword; a pod's deadline follows from it
  checkpoint_steps: 2000  # a quarter of an epoch of Gigaword
mrt:
  batch_size: 32
  candidate_budget: 3232  # the whole batch at once: 100 samples and the reference of each source
  max_epochs: 1
  max_steps: 120000
  checkpoint_steps: 1000  # patience then lasts 320,000 sources
decode:
  batch_size: 256
evaluate:
  validation_size: 10000
  test_size: 10000

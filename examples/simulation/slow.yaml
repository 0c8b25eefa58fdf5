# Outcomes for patching.yaml: each of customer A's servers takes 70 minutes.
- {step: patch, range: Customer A, takes: 70m}

"""Our own rules for finding the claims in what a model wrote, with no other model's help."""

"""Sets each claim beside the true run, and says whether it holds."""

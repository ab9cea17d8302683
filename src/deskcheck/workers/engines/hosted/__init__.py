"""Models behind an API: the vendors' own, and any server that speaks OpenAI's chat protocol."""

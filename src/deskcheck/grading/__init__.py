"""Reading answers out of responses, and grading them."""

"""People's word on our diagnoses: a sample goes out as a CSV file, and comes back corrected."""

# A spreadsheet would take an id such as 1234e56789012345 for a number.
ID_PREFIX = "id-"
FILLED_IN = ("category", "line", "note")

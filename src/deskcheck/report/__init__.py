"""Results for people and for other tools: the HTML report, the terminal's tables, and export."""

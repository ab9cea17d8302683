-- At which kinds of statement does each model first go wrong? `statement_kind` is NULL for the
-- mistakes with no line.
--
-- mistakes: The number of wrong output predictions whose first error is at this kind of statement.
-- share: Their share of all the diagnosed wrong output predictions.
-- n: The number of diagnosed wrong output predictions of all kinds.
CREATE OR REPLACE VIEW error_statements AS
SELECT * RENAME (kind AS statement_kind) FROM _shares_of_mistakes('statement_kind');

-- Which categories of error does each model make?
--
-- mistakes: The number of wrong output predictions in this category.
-- share: Their share of all the diagnosed wrong output predictions.
-- n: The number of diagnosed wrong output predictions in all categories.
CREATE OR REPLACE VIEW error_categories AS
SELECT * RENAME (kind AS category) FROM _shares_of_mistakes('category');

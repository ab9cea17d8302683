-- `_our_mistakes` with reviewers' corrections applied. If a reviewer changed the line, the columns
-- that describe the automatically chosen claim become NULL.
CREATE OR REPLACE VIEW _mistakes AS
WITH reviewed AS (
    SELECT *, coalesce(their_category <> category, false) AS renamed,
           place IS NOT NULL AND place.line IS DISTINCT FROM line AS moved
    FROM _our_mistakes LEFT JOIN _reviews(false) USING (model_id, question_id, sample_index, serial)
)
SELECT * EXCLUDE (their_category, place, renamed) REPLACE (
    coalesce(their_category, category) AS category,
    if(renamed, NULL, subcategory) AS subcategory,
    if(moved, place.line, line) AS line,
    CASE WHEN NOT (renamed OR moved) THEN statement_kind
         WHEN if(moved, place.line, line) IS NULL THEN NULL
         WHEN coalesce(their_category, category) = 'misreporting' THEN 'print'
         WHEN place IS NOT NULL THEN place.kind
         WHEN category = 'misreporting' THEN 'basic' ELSE statement_kind END AS statement_kind,
    if(moved, coalesce(note, 'Corrected by ' || reviewer || '.'), evidence) AS evidence,
    if(renamed OR moved, 'review', method) AS method,
    if(renamed OR moved, 1, confidence) AS confidence,
    if(moved, NULL, span_start) AS span_start, if(moved, NULL, span_end) AS span_end,
    if(moved, NULL, step) AS step, if(moved, NULL, explains) AS explains)
FROM reviewed;

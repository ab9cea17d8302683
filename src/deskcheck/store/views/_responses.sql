-- Each stored response once, although compaction keeps it in two files for a moment. Sorting all the
-- text would not fit in memory, so the few that stand twice are found first. Each scan lists the
-- files anew, and one that has appeared since then is passed over.
CREATE OR REPLACE MACRO _each_once(responses) AS TABLE
WITH seen AS MATERIALIZED (
    SELECT DISTINCT filename, CASE WHEN count(*) OVER (PARTITION BY serial) > 1 THEN serial END AS twice
    FROM query_table(responses)
)
SELECT * EXCLUDE (filename)
FROM query_table(responses) ANTI JOIN seen ON serial = twice SEMI JOIN seen USING (filename)
UNION ALL
SELECT DISTINCT ON (serial, prompt_id, sample_index) * EXCLUDE (filename)
FROM query_table(responses) SEMI JOIN seen ON serial = twice;

CREATE OR REPLACE VIEW _responses AS
WITH stored AS NOT MATERIALIZED (FROM _table('responses'))
FROM _each_once('stored');

-- Rows of `_counted`, with the text of each response. The table `settled` holds copies of them.
CREATE OR REPLACE MACRO _with_responses(counted) AS TABLE
WITH theirs AS NOT MATERIALIZED (
    FROM _table('responses') SEMI JOIN query_table(counted) USING (model_id, serial)
)
SELECT c.*, reasoning, response, last_prompt, earlier_turns, error, finish_reason, served_model
FROM query_table(counted) c LEFT JOIN _each_once('theirs') USING (serial, prompt_id);

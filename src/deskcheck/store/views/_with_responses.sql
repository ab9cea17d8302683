-- `_counted`, with the text of each response. The table `settled` holds copies of its rows.
CREATE OR REPLACE MACRO _with_responses(asked) AS TABLE
WITH theirs AS NOT MATERIALIZED (
    FROM _table('responses') SEMI JOIN query_table(asked) USING (model_id)
)
SELECT c.*, reasoning, response, last_prompt, earlier_turns, error, finish_reason, served_model
FROM _counted(asked) c LEFT JOIN _each_once('theirs') USING (serial, prompt_id);

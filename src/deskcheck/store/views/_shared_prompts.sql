-- The prompts that stand behind several of a run's questions, and so are paid for once.
CREATE OR REPLACE VIEW _shared_prompts AS
SELECT hash(run, hash(prompt_id)) AS shared, count(*) AS sharers
FROM _table('questions') JOIN _run_plans USING (plan)
WHERE about IS NULL
GROUP BY ALL
HAVING sharers > 1;

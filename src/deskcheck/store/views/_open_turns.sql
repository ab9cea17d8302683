-- The paid replies that are part of no response: the turns of unfinished dialogues, and replies that
-- were of no use, which have no `messages`.
CREATE OR REPLACE VIEW _open_turns AS
SELECT DISTINCT ON (serial) * EXCLUDE (filename)
FROM _table('turns') t
ANTI JOIN (FROM _table('responses') WHERE finish <> 'failed') r
    ON r.model_id = t.model_id AND r.prompt_id = t.prompt_id AND r.sample_index = t.sample_index
   AND r.serial > t.serial AND t.messages IS NOT NULL;

CREATE OR REPLACE MACRO _turns_by_prompt(model) AS TABLE
SELECT prompt_id, list(t) AS turns
FROM _open_turns t WHERE model_id = model AND messages IS NOT NULL
GROUP BY prompt_id;

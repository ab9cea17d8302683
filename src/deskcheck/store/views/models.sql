-- Which models does each run hold? One row for each run and model. Join it to any view by run and
-- model, to select by step or tag.
--
-- model: The model's name in the sweep, as NAME@STEP if it has a step.
-- series: Its name without the step.
-- step: Its training step, or NULL.
-- tags: Its tags in the sweep, as in list_contains(tags, 'ablation').
-- weights: Names its weights: the model, its revision and its adapter.
-- settings: As JSON, all else that decides its answers and how they are read, but for the seed.
-- samples: How many answers it gives to each question.
-- listed_at: When the run last listed it.
CREATE OR REPLACE VIEW models AS
SELECT run, model,
       CASE WHEN step IS NULL THEN model ELSE regexp_replace(model, '@\d+$', '') END AS series,
       step, coalesce(tags, []) AS tags,
       left(md5(concat_ws('/', identity ->> 'model', identity ->> 'revision', identity ->> 'lora',
                          identity ->> 'answers')), 12) AS weights,  -- the last, for a scored file
       json_merge_patch(identity, json_object('model', NULL, 'revision', NULL, 'lora', NULL,
                                              'answers', NULL, 'reading', nullif(reading, ''))) AS settings,
       samples, listed_at
FROM _run_models;

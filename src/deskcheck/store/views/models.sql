-- Which models does each run include? There is one row for each run and model. Join it to any view on
-- run and model to filter by step or tag.
--
-- model: The model's name in the sweep, as NAME@STEP if it has a step.
-- series: The model's name without the step.
-- step: The model's training step, or NULL.
-- tags: The model's tags in the sweep. Filter with list_contains(tags, 'ablation'), for example.
-- weights: Identifies the weights, by the model, its revision and its adapter.
-- settings: The settings that determine the answers and how they are read, apart from the weights and
--   the seed, as JSON.
-- samples: The number of answers requested for each question.
-- listed_at: When an attempt at the run last recorded this model.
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

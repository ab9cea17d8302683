-- Each run's models, as its latest attempt listed them.
CREATE OR REPLACE VIEW _run_models AS
SELECT run, model, any_value(model_id) AS model_id, any_value(samples) AS samples,
       any_value(identity) AS identity, any_value(engine) AS engine,
       any_value(revision) AS revision, arg_max(reading, time) AS reading,
       arg_max(engine_version, time) AS engine_version,
       arg_max_null(prompt_price, time) AS prompt_price,
       arg_max_null(completion_price, time) AS completion_price,
       arg_max_null(cached_price, time) AS cached_price, arg_max(reader_id, time) AS reader_id,
       arg_max_null(step, time) AS step, arg_max(tags, time) AS tags,
       arg_max_null(baseline, time) AS baseline, max(time) AS listed_at
FROM _table('run_models')
GROUP BY run, model;

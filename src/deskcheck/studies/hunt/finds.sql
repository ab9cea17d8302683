-- Which failing and passing calls did the hunts find? Export this view to get a data set in the
-- format `programs`. Each call appears once per run, even if it was found for several models.
--
-- id: Identifies the program as the model saw it. All of that program's calls share it.
-- output: The true result.
-- side: failing if any model repeatedly fails on the call, and otherwise passing.
-- models: The models for which the call is on that side of a weakness.
-- language: The program's language.
CREATE OR REPLACE VIEW finds AS
WITH calls AS (
    SELECT run, concat_ws('/', dataset, problem, nullif(variant, 'original')) AS id, family, language,
           code, entry_point, setup, input, expected AS output, side,
           string_agg(DISTINCT model, ', ' ORDER BY model) AS models
    FROM _hunted
    WHERE study = ':hunt' AND weakness IS NOT NULL
    GROUP BY ALL
)
FROM calls
QUALIFY row_number() OVER (PARTITION BY run, id, input ORDER BY side) = 1
ORDER BY run, id, side, input;

-- The hunts' finds as a data set. Exported, it is read by the format `programs`. Each call stands
-- once in a run, whichever models it was found in.
--
-- id: Names the program as it was shown, and is shared by its calls.
-- output: The true result.
-- side: failing if any model keeps failing on it, and otherwise passing.
-- models: The models in whose finds it stands on that side.
-- language: The program's.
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

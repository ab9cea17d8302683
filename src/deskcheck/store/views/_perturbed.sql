-- The consistency study also has variants that were written independently.
CREATE OR REPLACE MACRO _perturbed(study, variant, input_kind, details) AS
CASE WHEN study = 'consistency' THEN contains(details, '"source": "rewrite"')
     ELSE variant <> 'original' OR input_kind = 'mutated' END;

-- Whether the robustness study asks this question only as the partner of a rewrite.
CREATE OR REPLACE MACRO _only_anchor(details) AS coalesce(contains(details, '"only_anchor"'), false);

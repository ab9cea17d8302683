-- Which programs and inputs were not asked, and why?
--
-- reason: Why it was excluded, as a fixed phrase that you can group by.
-- detail: The particulars of this exclusion.
CREATE OR REPLACE VIEW exclusions AS
SELECT run, dataset, study, problem, variant, input, reason, detail
FROM _table('exclusions') JOIN _run_plans USING (plan)
WHERE about IS NULL;

-- The responses that a run need not ask for: all but failures, and those that it is to ask again.
CREATE OR REPLACE MACRO _answered(asking_run) AS TABLE
FROM (FROM _table('responses') WHERE finish <> 'failed')
ANTI JOIN (FROM _table('retakes') WHERE run = asking_run) USING (model_id, serial);

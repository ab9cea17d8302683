-- The `vm` study's answers, with their details as columns. A failed request is included, with
-- `correct` NULL and no fields to score. A truncated or unparsed reply has no right fields. In the
-- tasks where each reply is one step, a truncated reply fails that step. For a truncated trace,
-- `survived` is NULL.
CREATE OR REPLACE VIEW _vm_answers AS
SELECT id, run, model, dataset, study, task, style, problem, family, sample_index, weight,
       verdict, correct, q.tier, q.steps, string_split(q.opcodes, ' ') AS opcodes,
       if(correct IS NULL, 0, q.fields) AS fields, coalesce(g.fields_right, 0) AS fields_right,
       if(correct IS NULL, 0, q.changed) AS changed, coalesce(g.changed_right, 0) AS changed_right,
       coalesce(g.final_right, false) AS final_right,
       if(verdict = 'unparsed' AND task <> 'vm_final'
          OR verdict = 'truncated' AND task IN ('vm_step', 'vm_rollout'),
          coalesce(g.survived, 0), g.survived) AS survived,
       g.abridged, g.judged, g.slips, g.step, g.kind, g.field, g.opcode, g.instruction
FROM (
    SELECT *,
           from_json(question_details, '{"tier": "VARCHAR", "steps": "INTEGER",
               "opcodes": "VARCHAR", "fields": "INTEGER", "changed": "INTEGER"}') AS q,
           from_json(grade_details, '{"fields_right": "INTEGER", "changed_right": "INTEGER",
               "final_right": "BOOLEAN", "survived": "INTEGER", "judged": "INTEGER",
               "slips": "INTEGER", "step": "INTEGER", "kind": "VARCHAR", "field": "VARCHAR",
               "opcode": "VARCHAR", "instruction": "VARCHAR", "abridged": "BOOLEAN"}') AS g
    FROM _answers
    WHERE study = 'vm'
);

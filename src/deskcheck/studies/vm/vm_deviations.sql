-- Where did each wrong answer first deviate from the virtual machine's true trace? There is one row
-- for each wrong answer to any task except vm_final.
--
-- tier: The generator's tier, or a Honeybadger row's category.
-- step: The first wrong step, counted from 1.
-- instruction: The instruction that really ran in that step, if any.
-- opcode: That instruction's opcode.
-- field: The field of the state that explains the deviation. NULL for a missing or an extra step.
-- kind: program_counter, jump_predicate, register, flag, memory, stack, output, status,
--   synchronisation, missing_step or extra_step.
-- slips: The number of steps that are wrong given the model's own previous state. 1 means that a
--   single error was carried forward.
-- cancelled: Whether the final state is right despite the deviation.
CREATE OR REPLACE VIEW vm_deviations AS
SELECT id, run, model, dataset, study, task, style, tier, problem, family, sample_index,
       step, instruction, opcode, field, kind, slips, final_right AS cancelled
FROM _vm_answers
WHERE kind IS NOT NULL;

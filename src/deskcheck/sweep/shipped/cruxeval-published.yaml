# CRUXEval with its published settings: few-shot prompts, 10 samples, temperature 0.2 for pass@1 and
# 0.8 for pass@5. The wording and the examples are ours, so expect figures near the published ones,
# not equal to them. To match a published figure exactly, give its answers to `deskcheck score`.
#
#   deskcheck sql "FROM pass_at_k WHERE (model LIKE '%t0.2' AND k = 1) OR (model LIKE '%t0.8' AND k = 5)"
name: cruxeval-published
datasets: [cruxeval]
studies:
  output:
    styles: [{name: few_shot, template: few-shot/output.j2, examples: few-shot/examples.yaml}]
  input:
    styles: [{name: few_shot, template: few-shot/input.j2, examples: few-shot/examples.yaml}]
models:
  - &base
    name: codellama-7b-t0.2
    model: codellama/CodeLlama-7b-hf
    raw: true
    stop: ["[/ANSWER]"]
    samples: 10
    temperature: 0.2
    max_tokens: 512
  - {<<: *base, name: codellama-7b-t0.8, temperature: 0.8}
